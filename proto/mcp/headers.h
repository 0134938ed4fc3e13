/* The HTTP headers of MCP, which repeat parts of a message for the proxies on its way. */
#pragma once

#include "proto/mcp/jsonrpc.h"

#define MCP_HEADER_SESSION "Mcp-Session-Id"
#define MCP_HEADER_VERSION "MCP-Protocol-Version"
#define MCP_HEADER_METHOD "Mcp-Method"
#define MCP_HEADER_NAME "Mcp-Name"

/* Each is NULL if absent. */
struct mcp_headers {
    const char *version, *method, *name;
};

/* Returns NULL if the headers are those that `message` needs; otherwise the error to answer with.
 * A batch is checked as a zeroed message. */
json_t *mcp_headers_refusal(const struct mcp_headers *headers,
                            const struct jsonrpc_message *message);

/* The value of Mcp-Name for a tool: its name, in Base64 if a header cannot carry it as it is. The
 * caller frees the result. */
char *mcp_header_encode(const char *name);

/* Whether an Origin header names a page served from this machine's loopback addresses. */
bool mcp_origin_is_local(const char *origin);
