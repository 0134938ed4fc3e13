/* What a sandbox's server may say: an endpoint event, a message, a page of tools, a result, or
 * progress. */
#include <assert.h>
#include <string.h>

#include "proto/mcp/toolbox.h"
#include "proto/mcp/upstream.h"
#include "tests/fuzz/fuzz.h"

static void read_as_endpoint(const char *text)
{
    AUTO(mem_free) char *target = mcp_endpoint_target(text, "/relay", NULL);
    if (target == NULL)
        return;
    const char *dots = strstr(target, "..");
    assert(target[0] == '/' && strpbrk(target, " \r\n") == NULL);
    assert(dots == NULL || dots > target + strcspn(target, "?"));
}

static void read_as_page(const json_t *result)
{
    AUTO(mcp_tool_pages_free) struct mcp_tool_pages pages = {0};
    if (mcp_tool_pages_add(&pages, result, NULL) < 0)
        return;
    struct listed_sandbox sandbox = {.name = "box"};
    struct listed_handler handler = {.name = "tools"};
    AUTO(toolbox_free) struct toolbox toolbox = {0};
    toolbox_add(&toolbox, &sandbox, &handler, pages.tools);

    AUTO(json_drop) json_t *listed = toolbox_to_json(&toolbox);
    const json_t *tools = json_object_get(listed, "tools");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        assert(toolbox_find(&toolbox, json_get_text(tool, "name")) != NULL);
        AUTO(strlist_free) struct strlist fields = {0};
        mcp_argument_headers(tool, result, &fields);
        assert(fields.count % 2 == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    read_as_endpoint(text);
    struct jsonrpc_message message;
    AUTO(json_drop) json_t *whole = mcp_upstream_parse(text, strlen(text), &message, NULL);
    assert(whole == NULL || json_is_object(whole));

    AUTO(json_drop) json_t *value = json_parse((const char *)data, size, NULL);
    read_as_page(value);
    AUTO(json_drop) json_t *result = mcp_tool_result_adopt(value, NULL);
    assert(result == NULL || json_is_array(json_object_get(result, "content")));

    struct mcp_progress progress;
    mcp_progress_decode(value, &progress);
    assert(progress.message == NULL || strlen(progress.message) <= MCP_PROGRESS_TEXT_LIMIT);
    return 0;
}
