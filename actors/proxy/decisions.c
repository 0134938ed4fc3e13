/* Tells the listener what was decided. One record in each batch asks for a reply, which, since
 * mail keeps its order, stands for them all. */
#include "actors/proxy/state.h"
#include "runtime/base/wall_clock.h"

enum {
    BATCH = 64,
    MOST_UNHEARD = 4 * BATCH,
    LISTENER_TIMEOUT_MS = 30000,
};

bool proxy_is_ahead(const struct proxy *proxy)
{
    return proxy->unheard >= MOST_UNHEARD;
}

static void on_heard(struct actor *self, void *context UNUSED, void *reply UNUSED,
                     const struct berth_error *err)
{
    struct proxy *proxy = actor_state(self);
    if (err != NULL)
        actor_log(self, "its decisions may be going unrecorded: %s", err->message);
    bool was_ahead = proxy_is_ahead(proxy);
    proxy->unheard -= BATCH;
    if (!was_ahead)
        return;
    proxy_pace(proxy);
    list_each(node, &proxy->clients)
        client_settle(CONTAINER_OF(node, struct client, node));
}

void client_record(struct client *client, enum proxy_verdict verdict, const struct berth_error *why)
{
    struct proxy *proxy = client->proxy;
    struct exchange *exchange = &client->exchange;
    struct proxy_decision *decision = message_new(&proxy_decision_type);
    decision->proxy = actor_self(proxy->actor);
    decision->time_ms = wall_clock_ms();
    decision->verdict = verdict;
    if (client->pinned || exchange->addressed)
        decision->host = redactor_text(proxy->secrets, egress_host_format(&client->host).text);
    decision->method = mem_strdup(exchange->method);
    decision->path = redactor_text(proxy->secrets, exchange->path);
    decision->connection = mem_strdup(exchange->connection);
    decision->credential = exchange->credential && !(exchange->undecided && why != NULL);
    if (why != NULL) {
        decision->why.reason = mem_strdup(why->reason);
        decision->why.message = redactor_text(proxy->secrets, why->message);
        actor_note(proxy->actor, "%s: %s", why->reason, decision->why.message);
    }
    exchange->undecided = false;

    if (++proxy->unheard % BATCH == 0)
        actor_ask(proxy->actor, proxy->listener, decision, LISTENER_TIMEOUT_MS, on_heard, NULL);
    else
        actor_send(proxy->actor, proxy->listener, decision);
}
