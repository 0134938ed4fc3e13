#include "proto/mcp/upstream.h"

#include <string.h>

#include "proto/mcp/headers.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

static json_t *client_info(void)
{
    return json_pack("{s:s, s:s}", "name", "berth", "version", BERTH_VERSION);
}

json_t *mcp_upstream_request(enum mcp_revision revision, int64_t id, const char *method,
                             json_t *params, bool wants_progress)
{
    AUTO(json_drop) json_t *meta = json_object();
    if (revision == MCP_STATELESS) {
        json_set_text(meta, MCP_META_VERSION, mcp_revision_name(revision));
        json_object_set_new(meta, MCP_META_CAPABILITIES, json_object());
        json_object_set_new(meta, MCP_META_CLIENT_INFO, client_info());
    }
    if (wants_progress)
        json_object_set_new(meta, "progressToken", json_integer(id));

    json_t *whole = params != NULL ? json_copy(params) : json_object();
    if (json_object_size(meta) > 0)
        json_object_set(whole, "_meta", meta);
    return jsonrpc_request(id, method, whole);
}

json_t *mcp_initialize_params(void)
{
    return json_pack("{s:s, s:{}, s:o}", "protocolVersion", mcp_revision_name(MCP_NEWEST_HANDSHAKE),
                     "capabilities", "clientInfo", client_info());
}

bool mcp_discovered_stateless(const json_t *result)
{
    AUTO(strlist_free) struct strlist versions = {0};
    json_get_strlist(result, "supportedVersions", &versions);
    return strlist_has(&versions, mcp_revision_name(MCP_STATELESS));
}

static void add_argument_header(const char *name, const json_t *value, struct strlist *out)
{
    AUTO(buf_free) struct buf text = {0};
    if (json_is_string(value))
        buf_add_text(&text, json_string_value(value));
    else if (json_is_boolean(value) || json_is_number(value))
        json_write(&text, value);
    else
        return;

    AUTO(mem_free) char *encoded = mcp_header_encode(buf_text(&text));
    strlist_addf(out, "Mcp-Param-%s", name);
    strlist_add(out, encoded);
}

static void add_argument_headers(const json_t *schema, const json_t *value, struct strlist *out)
{
    const char *header = json_get_text(schema, "x-mcp-header");
    if (header != NULL)
        add_argument_header(header, value, out);

    const char *key;
    json_t *property;
    json_object_foreach(json_object_get(schema, "properties"), key, property)
        add_argument_headers(property, json_object_get(value, key), out);
}

void mcp_argument_headers(const json_t *tool, const json_t *arguments, struct strlist *out)
{
    add_argument_headers(json_object_get(tool, "inputSchema"), arguments, out);
}

static const char *without_origin(const char *url)
{
    if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
        return url;
    const char *authority = strstr(url, "//") + 2;
    return authority + strcspn(authority, "/?");
}

static bool is_plain_target(const char *target)
{
    for (const char *c = target; *c != '\0'; c++) {
        if (*c <= ' ' || *c > '~' || *c == '#')
            return false;
    }
    AUTO(mem_free) char *path = mem_strndup(target, strcspn(target, "?"));
    return strstr(path, "..") == NULL && strpbrk(path, "%\\") == NULL;
}

char *mcp_endpoint_target(const char *url, const char *prefix, struct berth_error *err)
{
    const char *path = without_origin(url);
    if (prefix != NULL && text_starts_with(path, prefix) && path[strlen(prefix)] == '/')
        path += strlen(prefix);
    else if (text_starts_with(path, "./"))
        path++;

    /* A relative reference starts from /sse, and one without a path means that very one. */
    const char *base = path[0] == '?' ? "/sse" : "/";
    if (is_plain_target(path))
        return path[0] == '/' ? mem_strdup(path) : mem_format("%s%s", base, path);
    berth_fail(err, BERTH_REASON_TOOL_SERVER, "its server's endpoint event names no plain path");
    return NULL;
}

int64_t mcp_progress_decode(const json_t *params, struct mcp_progress *out)
{
    *out = (struct mcp_progress){
        .progress = json_number_value(json_object_get(params, "progress")),
        .total = json_number_value(json_object_get(params, "total")),
        .message = json_get_text(params, "message"),
    };
    if (out->message != NULL && strlen(out->message) > MCP_PROGRESS_TEXT_LIMIT)
        out->message = "(berth left out a message of more than 4 KiB)";
    return json_get_int(params, "progressToken", 0);
}

int mcp_tool_pages_add(struct mcp_tool_pages *pages, const json_t *result, struct berth_error *err)
{
    json_t *tools = json_object_get(result, "tools");
    if (!json_is_array(tools))
        return berth_fail(err, BERTH_REASON_TOOL_SERVER, "its tools/list holds no array of tools");

    const char *cursor = json_get_text(result, "nextCursor");
    mem_set(&pages->cursor, text_equal(cursor, "") ? NULL : cursor);
    pages->count++;
    pages->bytes += json_dumpb(result, NULL, 0, JSON_COMPACT);
    if (pages->bytes > MCP_TOOL_BYTES_LIMIT ||
        json_array_size(pages->tools) + json_array_size(tools) > MCP_TOOL_LIMIT ||
        (pages->cursor != NULL && pages->count >= MCP_PAGE_LIMIT))
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "its list of tools passes the limit of %d tools, %d pages or %d MiB",
                          MCP_TOOL_LIMIT, MCP_PAGE_LIMIT, MCP_TOOL_BYTES_LIMIT >> 20);

    if (pages->tools == NULL)
        pages->tools = json_array();
    return json_array_extend(pages->tools, tools);
}

void mcp_tool_pages_free(struct mcp_tool_pages *pages)
{
    json_drop(&pages->tools);
    mem_free(&pages->cursor);
    *pages = (struct mcp_tool_pages){0};
}

json_t *mcp_tool_result_adopt(const json_t *result, struct berth_error *err)
{
    const char *type = json_get_text(result, "resultType");
    if (type != NULL && !text_equal(type, "complete")) {
        berth_fail(err, BERTH_REASON_TOOL_SERVER,
                   "the tool asked for more input, and berth relays no such request");
        return NULL;
    }
    json_t *content = json_object_get(result, "content");
    if (content != NULL && !json_is_array(content)) {
        berth_fail(err, BERTH_REASON_TOOL_SERVER, "the content of the tool's result is no array");
        return NULL;
    }
    return json_pack("{s:o, s:O*, s:b}", "content",
                     content != NULL ? json_copy(content) : json_array(), "structuredContent",
                     json_object_get(result, "structuredContent"), "isError",
                     json_get_bool(result, "isError", false));
}
