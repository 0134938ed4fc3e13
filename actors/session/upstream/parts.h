/* What the parts of the MCP client share: client.c keeps the requests, greeting.c opens a session,
 * and wire.c carries messages over either transport. */
#pragma once

#include "actors/session/upstream/client.h"
#include "actors/session/upstream/exchange.h"
#include "runtime/base/list.h"

enum client_state {
    CLIENT_STRANGER,
    CLIENT_GREETING,
    CLIENT_READY,
    CLIENT_CLOSED, /* It is freed when its last remark ends. */
};

struct mcp_client {
    struct actor *self;
    enum mcp_dialect dialect;
    struct http_client *http;
    char *prefix; /* Of the relay; NULL without one. */
    char *token, *token_file;

    enum client_state state;
    struct actor_timer greeting_deadline;
    struct mcp_request *greeting; /* The step of the greeting that is under way. */
    enum mcp_revision revision;
    unsigned sessions_lost;
    char *session_id;        /* Streamable HTTP: Mcp-Session-Id, if the server gave one. */
    struct exchange *stream; /* HTTP+SSE: where all answers come... */
    char *post_target;       /* ...and where messages go. */

    int64_t last_id;
    struct list requests;
    struct list remarks; /* Messages on their way whose fate nobody waits for. */
};

struct mcp_request {
    struct list_node node;
    struct mcp_client *client;
    int64_t id; /* 0 for a notification, which is done, with no answer, once it is accepted. */
    struct mcp_request_options options;
    const struct mcp_request_events *events;
    void *user;

    bool sent;
    unsigned sessions_lost; /* The client's count when it was sent. */
    struct exchange *post;
};

/* client.c */

struct mcp_request *request_new(struct mcp_client *client, int64_t id,
                                const struct mcp_request_options *options,
                                const struct mcp_request_events *events, void *user);
void request_finish(struct mcp_request *request, const struct mcp_outcome *outcome);
void client_become_ready(struct mcp_client *client);
/* The next request greets the server anew. */
void client_forget_session(struct mcp_client *client);
/* The same, and fails every request. */
void client_break(struct mcp_client *client, const struct berth_error *cause);
void client_free_if_finished(struct mcp_client *client);

/* greeting.c */

void greeting_start(struct mcp_client *client);
void greeting_initialize(struct mcp_client *client);

/* wire.c */

void wire_open_stream(struct mcp_client *client);
void wire_send(struct mcp_request *request);
/* Takes `message`; NULL ends the session. */
void wire_remark(struct mcp_client *client, json_t *message);
