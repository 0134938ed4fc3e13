/* A client's side of MCP: what it asks of a server, and how it reads one that it does not trust. */
#pragma once

#include "proto/mcp/revision.h"

enum {
    MCP_PAGE_LIMIT = 100,
    MCP_TOOL_LIMIT = 1000,
    MCP_TOOL_BYTES_LIMIT = 4 << 20, /* Of all pages together. */
    MCP_PROGRESS_TEXT_LIMIT = 4096,
};

/* A request in the form that `revision` has. Borrows `params`, which may be NULL. If progress is
 * wanted, its token is `id`. */
json_t *mcp_upstream_request(enum mcp_revision revision, int64_t id, const char *method,
                             json_t *params, bool wants_progress);
json_t *mcp_initialize_params(void);
/* Whether the result of server/discover, which may be NULL, offers MCP_STATELESS. */
bool mcp_discovered_stateless(const json_t *result);

/* Other programs write JSON that json_parse refuses, so U+0000 and half a surrogate pair become
 * U+FFFD, and an integer past 64 bits becomes a real. A NUL follows `text`. Look at `err` only
 * after a failure. */
json_t *mcp_parse_leniently(const char *text, size_t length, struct berth_error *err);
/* Reads one message of a server's in that way, and returns the value that `message` borrows from.
 */
json_t *mcp_upstream_parse(const char *text, size_t length, struct jsonrpc_message *message,
                           struct berth_error *err);

/* Appends a name and then a value for each argument that the tool's schema wants repeated in an
 * HTTP header (x-mcp-header). */
void mcp_argument_headers(const json_t *tool, const json_t *arguments, struct strlist *out);

/* Where to post to an HTTP+SSE server, from its endpoint event: a path and query, which the caller
 * frees. `prefix` is that of the relay in front of the server, or NULL. Whatever host the event
 * names is ignored, and no path that could lead out of the relay is accepted. */
char *mcp_endpoint_target(const char *url, const char *prefix, struct berth_error *err);

struct mcp_progress {
    double progress;
    double total;        /* 0 if unknown. */
    const char *message; /* Borrowed, or NULL. */
};

/* Reads the parameters of notifications/progress. Returns its token, or 0 if that is none of
 * ours. A message past the limit is replaced by one that says so. */
int64_t mcp_progress_decode(const json_t *params, struct mcp_progress *out);

/* The answers to tools/list so far. The zero value is empty. */
struct mcp_tool_pages {
    json_t *tools;
    char *cursor; /* Of the next page; NULL after the last. */
    size_t count, bytes;
};

int mcp_tool_pages_add(struct mcp_tool_pages *pages, const json_t *result, struct berth_error *err);
void mcp_tool_pages_free(struct mcp_tool_pages *pages);

/* What to pass on of a result of tools/call: a new object, with a `content` array of its own. */
json_t *mcp_tool_result_adopt(const json_t *result, struct berth_error *err);
