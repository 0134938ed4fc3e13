/* An MCP client of one server in a sandbox, which it does not trust.
 *
 * It greets the server when the first request comes, and again after the server has forgotten it.
 * It sends no request twice. Callbacks come from the actor's loop, and touch no other request. */
#pragma once

#include "proto/mcp/upstream.h"
#include "runtime/actor/actor.h"
#include "runtime/http/client.h"

struct mcp_client;
struct mcp_request;

enum mcp_dialect {
    MCP_DIALECT_STATELESS, /* Streamable HTTP on /mcp, known to need no greeting. */
    MCP_DIALECT_DISCOVER,  /* The same, stateless if server/discover says so; else initialize. */
    MCP_DIALECT_SSE,       /* HTTP+SSE on /sse, with initialize. */
};

struct mcp_client_options {
    enum mcp_dialect dialect;
    const struct endpoint *endpoint; /* With a prefix, it is the service's relay. */
    const struct tls *tls;           /* Must outlast the loop. */
    const char *token;               /* For the relay, or NULL. */
    const char *token_file;          /* Holds a newer token, once that one is renewed; or NULL. */
};

/* The request holds references to the values. */
struct mcp_request_options {
    const char *method; /* Static. */
    json_t *params;     /* May be NULL. */
    json_t *tool;       /* For tools/call: the tool's definition. */
    bool wants_progress;
    json_t *headers; /* More HTTP headers, as an object of strings; or NULL. */
};

/* Either `answer`, a result or an error of the server's, or `err`. A request that failed as
 * Unreachable was not delivered, and is worth sending again. */
struct mcp_outcome {
    const struct jsonrpc_message *answer;
    const struct berth_error *err;
    bool may_have_run;
};

struct mcp_request_events {
    void (*progress)(void *user, const struct mcp_progress *progress); /* If it is wanted. */
    void (*done)(void *user, const struct mcp_outcome *outcome);       /* The request is gone. */
};

struct mcp_client *mcp_client_new(struct actor *self, const struct mcp_client_options *options);
/* Fails its requests as Gone, before it returns. Its last words to the server (cancellations, the
 * end of the session) stay on the loop for a short while. NULL is fine. */
void mcp_client_close(struct mcp_client *client);

struct mcp_request *mcp_request_start(struct mcp_client *client,
                                      const struct mcp_request_options *options,
                                      const struct mcp_request_events *events, void *user);
/* Tells the server, in the way of its revision. No callback follows. */
void mcp_request_cancel(struct mcp_request *request);
