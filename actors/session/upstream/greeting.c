/* Opens a session: server/discover, or else initialize and then notifications/initialized. */
#include "actors/session/upstream/parts.h"
#include "proto/reasons.h"

enum {
    GREETING_LIMIT_S = 30
};

/* Takes `params`. */
static void send_step(struct mcp_client *client, int64_t id, const char *method, json_t *params,
                      const struct mcp_request_events *events)
{
    struct mcp_request_options options = {.method = method, .params = params};
    client->greeting = request_new(client, id, &options, events, client);
    wire_send(client->greeting);
    json_decref(params);
}

static void on_confirmed(void *user, const struct mcp_outcome *outcome)
{
    if (outcome->err != NULL)
        client_break(user, outcome->err);
    else
        client_become_ready(user);
}

static int read_revision(struct mcp_client *client, const struct mcp_outcome *outcome,
                         struct berth_error *err)
{
    if (outcome->err != NULL)
        return berth_fail_copy(err, outcome->err);
    if (outcome->answer->kind == JSONRPC_ERROR)
        return berth_fail(err, BERTH_REASON_TOOL_SERVER, "its server refused initialize: %s",
                          outcome->answer->error_text);

    const char *name = json_get_text(outcome->answer->result, "protocolVersion");
    client->revision = mcp_revision_parse(name);
    if (client->revision == MCP_REVISION_UNKNOWN || client->revision == MCP_STATELESS)
        return berth_fail(err, BERTH_REASON_TOOL_SERVER,
                          "its server answered initialize with a revision that berth lacks");
    return 0;
}

static void on_initialized(void *user, const struct mcp_outcome *outcome)
{
    static const struct mcp_request_events events = {.done = on_confirmed};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (read_revision(user, outcome, &err) < 0)
        client_break(user, &err);
    else
        send_step(user, 0, "notifications/initialized", NULL, &events);
}

void greeting_initialize(struct mcp_client *client)
{
    static const struct mcp_request_events events = {.done = on_initialized};
    client->revision = MCP_REVISION_UNKNOWN;
    mem_free(&client->session_id);
    send_step(client, ++client->last_id, "initialize", mcp_initialize_params(), &events);
}

/* Older servers refuse server/discover in many ways, so anything but a yes leads to initialize. */
static void on_discovered(void *user, const struct mcp_outcome *outcome)
{
    if (outcome->answer != NULL && mcp_discovered_stateless(outcome->answer->result))
        client_become_ready(user);
    else if (outcome->err != NULL && berth_error_is(outcome->err, BERTH_REASON_UNREACHABLE))
        client_break(user, outcome->err);
    else
        greeting_initialize(user);
}

static void on_deadline(UNUSED struct actor *self, struct actor_timer *timer)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_TIMEOUT, "its server opened no MCP session within %d s",
               GREETING_LIMIT_S);
    client_break(CONTAINER_OF(timer, struct mcp_client, greeting_deadline), &err);
}

void greeting_start(struct mcp_client *client)
{
    static const struct mcp_request_events events = {.done = on_discovered};
    client->state = CLIENT_GREETING;
    actor_timer_start(client->self, &client->greeting_deadline,
                      actor_now(client->self) + GREETING_LIMIT_S * 1000, on_deadline);
    if (client->dialect == MCP_DIALECT_SSE) {
        wire_open_stream(client);
    } else {
        client->revision = MCP_STATELESS;
        send_step(client, ++client->last_id, "server/discover", NULL, &events);
    }
}
