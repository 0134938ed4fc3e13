/* The listener and the dialer. A dialer takes one connection at a time from its gate. A listener
 * takes all that come, so that peers who never greet it cannot keep out those who would. */
#include <assert.h>

#include "runtime/base/backoff.h"
#include "runtime/base/text.h"
#include "runtime/link/connection.h"
#include "runtime/link/gate.h"

enum {
    REST_FIRST_MS = 20,
    REST_MOST_MS = 2000,
    REST_MOST_IPC_MS = 200, /* While nobody listens, a try costs next to nothing. */
};

struct link {
    struct gate *gate;
    struct link_terms terms;
    size_t room;
};

struct keeper {
    const struct link *link;
    size_t connections;
    struct list strangers; /* The connections that have not been greeted, the oldest first. */
    bool crowded;          /* The last to come found no room. */
    int64_t connected_ms;
    unsigned failures;
    char *problem; /* The last that was logged. */
    struct actor_timer rest;
};

static bool is_dialer(const struct link *link)
{
    return link->terms.admit == NULL;
}

static void on_rested(struct actor *self, struct actor_timer *timer UNUSED)
{
    const struct keeper *keeper = actor_state(self);
    link_gate_next(keeper->link->gate);
}

/* For half to all of the back-off, so that those who lost one listener do not return as one. */
static void rest(struct actor *self)
{
    struct keeper *keeper = actor_state(self);
    int64_t most_ms = link_gate_is_tls(keeper->link->gate) || keeper->problem == NULL
                          ? REST_MOST_MS
                          : REST_MOST_IPC_MS;
    int64_t delay_ms = backoff_ms(++keeper->failures, REST_FIRST_MS, most_ms);
    delay_ms -= (int64_t)(actor_random(self) % (uint64_t)(delay_ms / 2));
    actor_set_label(self, "retrying");
    actor_timer_start(self, &keeper->rest, actor_now(self) + delay_ms, on_rested);
}

static bool make_room(struct actor *self)
{
    struct keeper *keeper = actor_state(self);
    bool was_crowded = keeper->crowded;
    keeper->crowded = keeper->connections >= keeper->link->room;
    if (keeper->crowded && !was_crowded)
        actor_log(self, "at its limit of %zu links; peers that have not greeted it give way",
                  keeper->link->room);
    return !keeper->crowded || connection_dismiss_stranger(&keeper->strangers);
}

static void on_gate(void *user, nng_stream *stream, const char *problem)
{
    struct actor *self = user;
    struct keeper *keeper = actor_state(self);
    const struct link *link = keeper->link;
    if (problem != NULL && !text_equal(problem, keeper->problem))
        actor_log(self, "cannot %s, and will keep trying: %s",
                  is_dialer(link) ? "connect" : "accept", problem);
    mem_set(&keeper->problem, problem);
    if (stream == NULL) {
        rest(self);
        return;
    }

    if (make_room(self)) {
        actor_monitor(self, connection_spawn(self, &link->terms, stream, &keeper->strangers));
        keeper->connections++;
    } else {
        nng_stream_free(stream);
    }
    actor_set_label(self, "running");
    keeper->connected_ms = actor_now(self);
    if (!is_dialer(link)) {
        keeper->failures = 0;
        link_gate_next(link->gate);
    }
}

static void on_connection_down(struct actor *self, void *message UNUSED)
{
    struct keeper *keeper = actor_state(self);
    keeper->connections--;
    if (!is_dialer(keeper->link))
        return;
    /* A connection that is refused, or soon ends, is one more failure. */
    if (actor_now(self) - keeper->connected_ms >= REST_MOST_MS)
        keeper->failures = 0;
    rest(self);
}

static void start(struct actor *self, const void *args)
{
    struct keeper *keeper = actor_state(self);
    keeper->link = args;
    link_gate_attach(keeper->link->gate, actor_loop(self), on_gate, self);
    link_gate_next(keeper->link->gate);
}

static void stop(struct actor *self)
{
    const struct keeper *keeper = actor_state(self);
    free(keeper->problem);
}

static const struct actor_handler handlers[] = {{&actor_down_type, on_connection_down}, {0}};
static const struct actor_kind listener_kind = {"link-listener", sizeof(struct keeper),
                                                .handlers = handlers, .start = start, .stop = stop};
static const struct actor_kind dialer_kind = {"link-dialer", sizeof(struct keeper),
                                              .handlers = handlers, .start = start, .stop = stop};

static uint32_t or_else(uint32_t chosen, uint32_t usual)
{
    return chosen > 0 ? chosen : usual;
}

static struct link *link_new(struct gate *gate, const struct link_options *options, size_t room)
{
    size_t size_limit = or_else(options->size_limit, LINK_SIZE_LIMIT);
    struct link *link = mem_zalloc(sizeof *link);
    link->gate = gate;
    link->room = room;
    link->terms = (struct link_terms){
        .owner = options->owner,
        .size_limit = size_limit > LINK_GREETING_LIMIT ? size_limit : LINK_GREETING_LIMIT,
        .queue_limit = or_else(options->queue_limit, LINK_QUEUE_LIMIT),
        .stand_in_limit = or_else(options->stand_in_limit, LINK_STAND_IN_LIMIT),
        .patience_ms = or_else(options->patience_ms, LINK_PATIENCE_MS),
        .heartbeats = link_gate_is_tls(gate),
    };
    return link;
}

static void link_free(void *args)
{
    struct link *link = args;
    link_gate_close(link->gate);
    free(link->terms.token);
    link_role_free(&link->terms.role);
    free(link);
}

static struct actor_ref link_spawn(struct actor_system *system, const struct link_options *given,
                                   struct link *link)
{
    const struct actor_options options = {given->url, given->placement, .args = link,
                                          .free_args = link_free};
    return actor_system_spawn(system, is_dialer(link) ? &dialer_kind : &listener_kind, &options);
}

struct actor_ref link_listen(struct actor_system *system, const struct link_options *options,
                             link_admit_fn *admit, void *context, uint16_t *port,
                             struct berth_error *err)
{
    assert(admit != NULL);
    struct gate *gate = link_gate_listen(options, port, err);
    if (gate == NULL)
        return (struct actor_ref){0};
    struct link *link =
        link_new(gate, options, or_else(options->connection_limit, LINK_CONNECTION_LIMIT));
    link->terms.admit = admit;
    link->terms.admit_context = context;
    return link_spawn(system, options, link);
}

struct actor_ref link_dial(struct actor_system *system, const struct link_options *options,
                           const char *token, const struct link_role *role, struct berth_error *err)
{
    struct gate *gate = link_gate_dial(options, err);
    if (gate == NULL)
        return (struct actor_ref){0};
    struct link *link = link_new(gate, options, 1);
    link->terms.token = mem_strdup(token);
    role_copy(&link->terms.role, role);
    return link_spawn(system, options, link);
}
