/* Actors: what one is made of, and what it can do.
 *
 * An actor lives on one thread of its system, handles one message at a time, and never blocks.
 * Functions that take `self` are called on that thread: from its handlers, or from the callbacks
 * of libuv handles that it opened on actor_loop. None of them calls back before it returns. */
#pragma once

#include <uv.h>

#include "runtime/actor/message.h"

struct actor;
struct actor_system;

struct actor_handler {
    const struct message_type *type;
    /* The message is freed afterwards, unless the handler calls actor_keep. */
    void (*handle)(struct actor *self, void *message);
};

struct actor_kind {
    const char *name;
    size_t state_size;                    /* Of actor_state, which is zeroed before each start. */
    uint32_t mailbox_limit;               /* 0 means ACTOR_MAILBOX_LIMIT. */
    const struct actor_handler *handlers; /* Last is {0}, or {NULL, FN} to take the rest. */
    /* Both are optional. `stop` follows every start. By then children and timers have stopped;
     * asks that it leaves open are cancelled. The state is freed when it returns, so libuv handles,
     * which close later, live in allocations of their own. */
    void (*start)(struct actor *self, const void *args);
    void (*stop)(struct actor *self);
};

enum {
    ACTOR_MAILBOX_LIMIT = 4096
};

enum actor_placement {
    ACTOR_NEARBY,     /* The spawner's thread, where messages between the two cost least. */
    ACTOR_SPREAD,     /* The pool's threads in turn. */
    ACTOR_OWN_THREAD, /* A thread to itself, for the rare actor that must block. */
};

struct actor_options {
    const char *name; /* Makes it known to actor_find, in place of any other of that name. */
    enum actor_placement placement;
    /* After actor_fail it starts again, with back-off, keeping its address and mailbox. */
    bool supervised;
    /* It lives on the spawner's thread, and stops when the spawner stops or fails. */
    bool child;
    void *args;                    /* Given to each start; must outlive the actor... */
    void (*free_args)(void *args); /* ...which then calls this, if it is set. */
};

struct actor_ref actor_spawn(struct actor *self, const struct actor_kind *kind,
                             const struct actor_options *options);

void *actor_state(const struct actor *self);
struct actor_ref actor_self(const struct actor *self);
struct actor_system *actor_system_of(const struct actor *self);
uv_loop_t *actor_loop(const struct actor *self); /* NULL in a simulation. */
/* Milliseconds since the epoch, by a clock that was set when the system began and never jumps. */
int64_t actor_now(const struct actor *self);
/* Not for secrets: a simulation's seed fixes it. */
uint64_t actor_random(struct actor *self);

/* How many messages have found its mailbox full. */
uint64_t actor_dropped(const struct actor *self);

/* Ends the actor once the current callback has returned. */
void actor_exit(struct actor *self);
/* The same, with the cause logged. A supervised actor starts again. */
void actor_fail(struct actor *self, const struct berth_error *cause);

/* Sending. Each call takes the message, whatever the outcome. */

enum actor_delivery {
    ACTOR_SENT,
    ACTOR_FULL,
    ACTOR_GONE
};

/* A request that cannot be delivered is refused on the receiver's behalf, so a kept one can be
 * passed on with this and answered from there. */
enum actor_delivery actor_send(struct actor *self, struct actor_ref to, void *message);
/* Makes the message being handled the caller's own, and returns it. */
void *actor_keep(struct actor *self);

/* Requests. */

struct actor_ask;

/* Gets either `err`, or the reply, which is NULL for a bare acknowledgement. The runtime's own
 * errors are Overloaded (a full mailbox), Gone and Timeout. The reply is freed afterwards, unless
 * the callback calls actor_keep. */
typedef void actor_reply_fn(struct actor *self, void *context, void *reply,
                            const struct berth_error *err);

/* Calls `done` once, unless the ask is cancelled or the actor stops first. The handle is valid
 * until then, and in the actor's `stop`. */
struct actor_ask *actor_ask(struct actor *self, struct actor_ref to, void *request,
                            int64_t timeout_ms, actor_reply_fn *done, void *context);
void actor_ask_cancel(struct actor_ask *ask); /* NULL is fine. */
/* Whether an ask's error is one of the runtime's own, and so no verdict on the request. */
bool actor_error_is_undecided(const struct berth_error *err);

/* Answers enter a full mailbox. `reply` may be NULL. */
void actor_reply(struct actor *self, struct reply_to to, void *reply);
void actor_refuse(struct actor *self, struct reply_to to, const char *reason, const char *format,
                  ...) PRINTF(4, 5);
void actor_refuse_with(struct actor *self, struct reply_to to, const struct berth_error *err);

/* Timers. One is embedded, zeroed, in its owner's memory, and stopped before that is freed. */

struct actor_timer;
typedef void actor_timer_fn(struct actor *self, struct actor_timer *timer);

struct actor_timer {
    actor_timer_fn *fire;
    struct actor *owner; /* NULL unless it is running. */
    int64_t due_ms;
    uint64_t order;
    size_t heap_index;
    struct actor_timer *next, **link;
};

/* Fires once, no sooner than `due_ms` by actor_now. A running timer is moved. */
void actor_timer_start(struct actor *self, struct actor_timer *timer, int64_t due_ms,
                       actor_timer_fn *fire);
void actor_timer_stop(struct actor_timer *timer);

static inline bool actor_timer_running(const struct actor_timer *timer)
{
    return timer->owner != NULL;
}

/* Blocking work. Takes `job`, calls `work` on it in libuv's work pool, and then delivers it to
 * the actor as a message. `work` touches nothing but the job. If the actor has stopped or
 * restarted by then, the job is freed instead. */
void actor_work(struct actor *self, void (*work)(void *job), void *job);

/* Monitors. */

struct actor_down {
    struct message head;
    struct actor_ref actor;
};
extern const struct message_type actor_down_type;

/* Asks for one `actor_down` when `other` stops or fails, or at once if it is gone. */
void actor_monitor(struct actor *self, struct actor_ref other);

/* What the debug socket shows. */

/* One word for what the actor is doing. The string must be static. */
void actor_set_label(struct actor *self, const char *label);
/* A line for whoever is tracing this actor. Costs nothing when nobody is. */
void actor_note(struct actor *self, const char *format, ...) PRINTF(2, 3);
/* A line for the system's log, and for the trace. */
void actor_log(struct actor *self, const char *format, ...) PRINTF(2, 3);
