/* An MCP server of tools, for any transport and every revision.
 *
 * A transport opens a session for each conversation and feeds it messages. The server answers
 * initialize, server/discover and ping itself, and hands tools/list and tools/call to a backend,
 * which answers when it likes. Everything here runs on one thread. */
#pragma once

#include "proto/mcp/revision.h"
#include "runtime/base/list.h"

struct mcp_session;

/* A request that the backend is working on. It is valid until the backend answers it. */
struct mcp_call {
    void *context;       /* The session's. */
    const char *tool;    /* NULL for tools/list. */
    json_t *arguments;   /* An object; NULL for tools/list. */
    bool wants_progress; /* Whether mcp_call_progress does anything. */
    bool cancelled;
    void *data; /* The backend's own. */
};

struct mcp_backend {
    const char *name;
    const char *instructions; /* For the model; may be NULL. */

    /* The backend answers each call exactly once, now or later, even a cancelled one. */
    void (*list_tools)(struct mcp_call *call); /* The result is {"tools": [...]}. */
    void (*call_tool)(struct mcp_call *call);
    /* Nobody waits for this call any more. Comes at most once; may be NULL. */
    void (*cancel)(struct mcp_call *call);
    /* The session is closed and its last call is answered. May be NULL. */
    void (*closed)(void *context);
};

/* Its owner fills in the first two members, zeroes the rest, and keeps it until every session has
 * been reported closed. */
struct mcp_server {
    const struct mcp_backend *backend;
    size_t call_limit; /* In flight, over all sessions. One more is refused. */
    size_t call_count;
};

/* Where the replies to one incoming message go: any number of notifications, then one answer. The
 * text is compact JSON with no line break, valid during the call. A transport with one stream can
 * use one sink for everything. Neither function may call back into the session, except that
 * `answer` may close it. */
struct mcp_sink {
    void (*notify)(struct mcp_sink *sink, const struct buf *text);
    /* `text` is NULL if there is nothing to say: the message was no request, or was cancelled.
     * `refusal` is the JSON-RPC code if the server itself refused the message, and otherwise 0. */
    void (*answer)(struct mcp_sink *sink, const struct buf *text, int refusal);
};

struct mcp_session *mcp_session_open(struct mcp_server *server, void *context);
/* Cancels the session's calls. Once it returns, no sink is used again. */
void mcp_session_close(struct mcp_session *session);

/* Takes one message or batch. The answer may come before these return. */
void mcp_session_receive(struct mcp_session *session, const char *bytes, size_t length,
                         struct mcp_sink *sink);
void mcp_session_receive_json(struct mcp_session *session, json_t *value, struct mcp_sink *sink);

bool mcp_session_is_busy(const struct mcp_session *session);

/* Reports progress, if the client asked for it. `total` is 0 if unknown; `message` may be NULL. A
 * `progress` that does not rise is replaced by one that does, as MCP demands. */
void mcp_call_progress(struct mcp_call *call, double progress, double total, const char *message);

/* Each answers the call and frees it. The result, an object, is consumed; the server fits it to
 * the client's revision (resultType, ttlMs and so on), whichever revision it came from. */
void mcp_call_finish(struct mcp_call *call, json_t *result);
/* A JSON-RPC error, such as JSONRPC_INVALID_PARAMS for an unknown tool. A tool that fails
 * finishes with mcp_tool_error instead, so that the model can read why. */
void mcp_call_fail(struct mcp_call *call, int code, const char *format, ...) PRINTF(3, 4);
