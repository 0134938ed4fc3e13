/* The revisions of MCP, and what tells them apart. */
#pragma once

#include "proto/mcp/jsonrpc.h"

enum mcp_revision {
    MCP_REVISION_UNKNOWN,
    MCP_2024_10_07,
    MCP_2024_11_05,
    MCP_2025_03_26, /* The only one with batches. */
    MCP_2025_06_18,
    MCP_2025_11_25,
    MCP_2026_07_28, /* No handshake, session or ping: each request has an envelope in _meta. */

    MCP_NEWEST_HANDSHAKE = MCP_2025_11_25,
    MCP_STATELESS = MCP_2026_07_28,
};

#define MCP_META_VERSION "io.modelcontextprotocol/protocolVersion"
#define MCP_META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"
#define MCP_META_CLIENT_INFO "io.modelcontextprotocol/clientInfo"
#define MCP_META_SERVER_INFO "io.modelcontextprotocol/serverInfo"

enum mcp_revision mcp_revision_parse(const char *name); /* `name` may be NULL. */
const char *mcp_revision_name(enum mcp_revision revision);

/* A member of `params._meta`, or NULL. `params` may be NULL. */
json_t *mcp_meta(const json_t *params, const char *key);

/* Whether a message claims to be stateless, by naming a version in its _meta. */
bool mcp_has_envelope(const struct jsonrpc_message *message);
/* Returns NULL if the request's envelope is whole and names MCP_STATELESS; otherwise the error to
 * answer with. */
json_t *mcp_envelope_refusal(const struct jsonrpc_message *request);
/* MCP_UNSUPPORTED_VERSION, with the data from which a client chooses again. */
json_t *mcp_version_refusal(json_t *id, const char *requested);

/* Consumes a result of any revision, which may be shared, and returns a copy without the members
 * that only MCP_STATELESS has. */
json_t *mcp_result_strip(json_t *given);
/* Adds those members to such a copy. Consumes `server_info`. */
void mcp_result_stamp(json_t *result, json_t *server_info, bool cacheable);
