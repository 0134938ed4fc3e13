#include "bench/bash_call.h"

#include <string.h>

#include "proto/mcp/headers.h"
#include "proto/mcp/revision.h"
#include "runtime/base/text.h"

struct http_header *bash_call_headers(const char *authorization)
{
    const struct http_header headers[] = {
        {"Content-Type", "application/json"},
        {"Accept", "application/json, text/event-stream"},
        {MCP_HEADER_VERSION, mcp_revision_name(MCP_STATELESS)},
        {MCP_HEADER_METHOD, "tools/call"},
        {MCP_HEADER_NAME, "Bash"},
        {authorization != NULL ? "Authorization" : NULL, authorization},
        {0},
    };
    return memcpy(mem_zalloc(sizeof headers), headers, sizeof headers);
}

json_t *bash_call_request(const char *command)
{
    json_t *params = json_pack("{s:s, s:{s:o}, s:{s:s, s:{}}}", "name", "Bash", "arguments",
                               "command", json_text(command), "_meta", MCP_META_VERSION,
                               mcp_revision_name(MCP_STATELESS), MCP_META_CAPABILITIES);
    return jsonrpc_request(1, "tools/call", params);
}

const char *bash_call_output(const json_t *answer)
{
    const json_t *content = json_object_get(json_object_get(answer, "result"), "content");
    return json_get_text(json_array_get(content, 0), "text");
}

bool bash_call_failed(const json_t *answer)
{
    const char *output = bash_call_output(answer);
    if (output == NULL || json_get_bool(json_object_get(answer, "result"), "isError", false))
        return true;
    const char *last_break = strrchr(output, '\n');
    return text_starts_with(last_break != NULL ? last_break + 1 : output, "exit: ");
}

json_t *bash_call_sum(size_t number)
{
    AUTO(mem_free) char *command = mem_format("printf %%d $((%zu + 1))", number);
    return bash_call_request(command);
}

bool bash_call_is_sum(const json_t *answer, size_t number)
{
    struct decimal_text sum = text_decimal(number + 1);
    return text_equal(bash_call_output(answer), sum.text);
}
