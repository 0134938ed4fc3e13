#include <stdlib.h>

#include "actors/session/upstream/parts.h"

struct mcp_client *mcp_client_new(struct actor *self, const struct mcp_client_options *options)
{
    bool known = options->dialect == MCP_DIALECT_STATELESS;
    struct mcp_client *client = mem_zalloc(sizeof *client);
    *client = (struct mcp_client){
        .self = self,
        .dialect = options->dialect,
        .http = http_client_new(actor_loop(self), options->endpoint, options->tls),
        .prefix = mem_strdup(options->endpoint->prefix),
        .token = mem_strdup(options->token),
        .token_file = mem_strdup(options->token_file),
        .state = known ? CLIENT_READY : CLIENT_STRANGER,
        .revision = known ? MCP_STATELESS : MCP_REVISION_UNKNOWN,
    };
    return client;
}

struct mcp_request *request_new(struct mcp_client *client, int64_t id,
                                const struct mcp_request_options *options,
                                const struct mcp_request_events *events, void *user)
{
    struct mcp_request *request = mem_zalloc(sizeof *request);
    *request = (struct mcp_request){
        .client = client,
        .id = id,
        .options = *options,
        .events = events,
        .user = user,
    };
    json_incref(options->params);
    json_incref(options->tool);
    json_incref(options->headers);
    list_append(&client->requests, &request->node);
    return request;
}

static void request_free(struct mcp_request *request)
{
    struct mcp_client *client = request->client;
    if (client->greeting == request)
        client->greeting = NULL;
    list_remove(&client->requests, &request->node);
    exchange_close(&request->post);
    json_decref(request->options.params);
    json_decref(request->options.tool);
    json_decref(request->options.headers);
    free(request);
}

void request_finish(struct mcp_request *request, const struct mcp_outcome *outcome)
{
    const struct mcp_request_events *events = request->events;
    void *user = request->user;
    request_free(request);
    events->done(user, outcome);
}

struct mcp_request *mcp_request_start(struct mcp_client *client,
                                      const struct mcp_request_options *options,
                                      const struct mcp_request_events *events, void *user)
{
    struct mcp_request *request = request_new(client, ++client->last_id, options, events, user);
    if (client->state == CLIENT_READY)
        wire_send(request);
    else if (client->state == CLIENT_STRANGER)
        greeting_start(client);
    return request;
}

void mcp_request_cancel(struct mcp_request *request)
{
    struct mcp_client *client = request->client;
    /* To a stateless server, the end of the connection is the cancellation. */
    if (request->sent && client->state == CLIENT_READY && client->revision != MCP_STATELESS) {
        json_t *params = json_pack("{s:I}", "requestId", (json_int_t)request->id);
        wire_remark(client, jsonrpc_notification("notifications/cancelled", params));
    }
    request_free(request);
}

void client_become_ready(struct mcp_client *client)
{
    actor_timer_stop(&client->greeting_deadline);
    client->state = CLIENT_READY;
    list_each(node, &client->requests) {
        struct mcp_request *request = CONTAINER_OF(node, struct mcp_request, node);
        if (!request->sent)
            wire_send(request);
    }
}

void client_forget_session(struct mcp_client *client)
{
    actor_timer_stop(&client->greeting_deadline);
    if (client->greeting != NULL)
        request_free(client->greeting);
    exchange_close(&client->stream);
    mem_free(&client->post_target);
    mem_free(&client->session_id);
    client->state = CLIENT_STRANGER;
    client->revision = MCP_REVISION_UNKNOWN;
    client->sessions_lost++;
}

void client_break(struct mcp_client *client, const struct berth_error *cause)
{
    client_forget_session(client);

    /* A server that went away may come back, for the requests that it never saw. */
    AUTO(berth_error_clear) struct berth_error unsent = {0};
    bool gone = berth_error_is(cause, BERTH_REASON_GONE);
    berth_fail(&unsent, gone ? BERTH_REASON_UNREACHABLE : cause->reason, "%s", cause->message);

    list_each(node, &client->requests) {
        struct mcp_request *request = CONTAINER_OF(node, struct mcp_request, node);
        const struct berth_error *err = request->sent ? cause : &unsent;
        request_finish(request, &(struct mcp_outcome){.err = err, .may_have_run = request->sent});
    }
}

void client_free_if_finished(struct mcp_client *client)
{
    if (client->state != CLIENT_CLOSED || client->remarks.count > 0)
        return;
    http_client_close(client->http);
    free(client->prefix);
    free(client->token);
    free(client->token_file);
    free(client);
}

void mcp_client_close(struct mcp_client *client)
{
    if (client == NULL)
        return;
    if (client->session_id != NULL)
        wire_remark(client, NULL);

    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_GONE, "another sandbox has taken its place");
    client_break(client, &err);
    client->state = CLIENT_CLOSED;
    client_free_if_finished(client);
}
