/* Tells the listener what was decided. One record in each batch asks for a reply, which, since
 * mail keeps its order, stands for them all.
 *
 * The listener is across a link, where a message that goes alone wakes four threads. So when
 * decisions come fast they are gathered, for GATHER_MS at most. */
#include "actors/proxy/state.h"
#include "runtime/base/wall_clock.h"

enum {
    MOST_UNHEARD = 4 * DECISION_BATCH,
    GATHER_MS = 4,
    MOST_PROMPT = 8, /* So many in GATHER_MS are still sent at once. */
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
    proxy->unheard -= DECISION_BATCH;
    if (!was_ahead)
        return;
    proxy_pace(proxy);
    list_each(node, &proxy->clients)
        client_settle(CONTAINER_OF(node, struct client, node));
}

void proxy_send_gathered(struct proxy *proxy)
{
    struct gathering *gathering = &proxy->gathering;
    for (size_t i = 0; i < gathering->count; i++)
        actor_send(proxy->actor, proxy->listener, gathering->items[i]);
    gathering->count = 0;
}

/* A busy window is followed by one that gathers from its start. */
static void on_window_over(struct actor *self, struct actor_timer *window)
{
    struct proxy *proxy = actor_state(self);
    proxy_send_gathered(proxy);
    proxy->gathering.busy = proxy->gathering.recent > MOST_PROMPT;
    proxy->gathering.recent = 0;
    if (proxy->gathering.busy)
        actor_timer_start(self, window, actor_now(self) + GATHER_MS, on_window_over);
}

static void gather(struct proxy *proxy, struct proxy_decision *decision)
{
    struct gathering *gathering = &proxy->gathering;
    gathering->items[gathering->count++] = decision;
    if (++gathering->recent <= MOST_PROMPT && !gathering->busy)
        proxy_send_gathered(proxy);
    if (!actor_timer_running(&gathering->window))
        actor_timer_start(proxy->actor, &gathering->window, actor_now(proxy->actor) + GATHER_MS,
                          on_window_over);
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

    if (++proxy->unheard % DECISION_BATCH != 0) {
        gather(proxy, decision);
        return;
    }
    proxy_send_gathered(proxy);
    actor_ask(proxy->actor, proxy->listener, decision, LISTENER_TIMEOUT_MS, on_heard, NULL);
}
