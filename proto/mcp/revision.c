#include "proto/mcp/revision.h"

#include "runtime/base/text.h"

static const char *const names[] = {
    [MCP_REVISION_UNKNOWN] = "unknown", [MCP_2024_10_07] = "2024-10-07",
    [MCP_2024_11_05] = "2024-11-05",    [MCP_2025_03_26] = "2025-03-26",
    [MCP_2025_06_18] = "2025-06-18",    [MCP_2025_11_25] = "2025-11-25",
    [MCP_2026_07_28] = "2026-07-28",
};

enum mcp_revision mcp_revision_parse(const char *name)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        if (text_equal(name, names[i]))
            return (enum mcp_revision)i;
    }
    return MCP_REVISION_UNKNOWN;
}

const char *mcp_revision_name(enum mcp_revision revision)
{
    return names[revision];
}

json_t *mcp_meta(const json_t *params, const char *key)
{
    return json_object_get(json_object_get(params, "_meta"), key);
}

bool mcp_has_envelope(const struct jsonrpc_message *message)
{
    return mcp_meta(message->params, MCP_META_VERSION) != NULL;
}

json_t *mcp_envelope_refusal(const struct jsonrpc_message *request)
{
    const char *version = json_string_value(mcp_meta(request->params, MCP_META_VERSION));
    if (version == NULL)
        return jsonrpc_error(request->id, JSONRPC_INVALID_PARAMS,
                             "params._meta must have the string " MCP_META_VERSION);
    if (mcp_revision_parse(version) != MCP_STATELESS)
        return mcp_version_refusal(request->id, version);
    if (!json_is_object(mcp_meta(request->params, MCP_META_CAPABILITIES)))
        return jsonrpc_error(request->id, JSONRPC_INVALID_PARAMS,
                             "params._meta must have the object " MCP_META_CAPABILITIES);
    return NULL;
}

json_t *mcp_version_refusal(json_t *id, const char *requested)
{
    json_t *refusal =
        jsonrpc_error(id, MCP_UNSUPPORTED_VERSION,
                      "unsupported protocol version: use %s, or initialize with %s to %s",
                      names[MCP_STATELESS], names[MCP_2024_10_07], names[MCP_NEWEST_HANDSHAKE]);
    json_t *data = json_pack("{s:[s], s:o}", "supported", names[MCP_STATELESS], "requested",
                             json_text(requested));
    json_object_set_new(json_object_get(refusal, "error"), "data", data);
    return refusal;
}

json_t *mcp_result_strip(json_t *given)
{
    json_t *result = json_copy(given);
    json_decref(given);
    AUTO(json_drop) json_t *meta = json_object();
    json_object_update(meta, json_object_get(result, "_meta"));
    json_object_del(meta, MCP_META_SERVER_INFO);

    static const char *const members[] = {"_meta", "resultType", "ttlMs", "cacheScope"};
    for (size_t i = 0; i < COUNT(members); i++)
        json_object_del(result, members[i]);
    if (json_object_size(meta) > 0)
        json_object_set(result, "_meta", meta);
    return result;
}

void mcp_result_stamp(json_t *result, json_t *server_info, bool cacheable)
{
    json_set_text(result, "resultType", "complete");
    if (cacheable) { /* What is offered depends on the caller, and can change. */
        json_object_set_new(result, "ttlMs", json_integer(0));
        json_set_text(result, "cacheScope", "private");
    }
    if (json_object_get(result, "_meta") == NULL)
        json_object_set_new(result, "_meta", json_object());
    json_object_set_new(json_object_get(result, "_meta"), MCP_META_SERVER_INFO, server_info);
}
