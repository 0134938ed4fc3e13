/* Actors: what one is made of, and what it can do.
 *
 * An actor stays on one thread, runs one callback at a time, and never blocks. `self` is valid only
 * inside its callbacks. No call here runs one of the actor's callbacks before it returns. */
#ifndef BERTH_ACTOR_H
#define BERTH_ACTOR_H

#include <berth/system.h>

/* Is lent `message`. A request that it neither answers nor keeps is refused as Unanswered. So is
 * one that is used for another ask, or as the reply to another. */
typedef void berth_receive_fn(struct berth_actor *self, void *message);

/* All but the name is optional. */
struct berth_kind {
    size_t struct_size;
    const char *name;     /* Printable, and with no '/'. */
    size_t state_size;    /* Of berth_actor_state. */
    size_t mailbox_limit; /* 0 means 4096. Each thread that sends at once may pass it by one. */
    void (*start)(struct berth_actor *self, void *args);
    berth_receive_fn *receive;
    void (*down)(struct berth_actor *self, berth_address other); /* See berth_actor_monitor. */
    /* Follows each start. Its children have stopped, and no timer, reply or work will come, even
     * one that is begun here. A request that it gave to a timer or to work is refused as Gone; any
     * that it has kept are its own to refuse and to free. */
    void (*stop)(struct berth_actor *self);
};

/* Its own memory: zeroed before each start, and freed after each stop. NULL if its size is 0.
 * Threads: the actor's. */
BERTH_PUBLIC void *berth_actor_state(const struct berth_actor *self);

/* Where others send to it.
 * Threads: the actor's. */
BERTH_PUBLIC berth_address berth_actor_address(const struct berth_actor *self);

/* The system that it lives in, which is not the actor's to close.
 * Threads: the actor's. */
BERTH_PUBLIC struct berth_system *berth_actor_system(const struct berth_actor *self);

/* Takes `message`. A request that is passed on can be answered by its new receiver, and is refused
 * if it cannot be delivered.
 * Threads: the actor's. */
BERTH_PUBLIC enum berth_delivery berth_actor_send(struct berth_actor *self, berth_address to,
                                                  void *message);

/* Requests. */

/* Is lent either `err` or `reply`, which is NULL for a bare acknowledgement. The reason is the
 * receiver's own, or Overloaded (a full mailbox), Gone, Timeout or Unanswered. */
typedef void berth_reply_fn(struct berth_actor *self, void *context, void *reply,
                            const struct berth_error *err);

/* Takes `request`, sends it, and calls `done` once, unless this actor stops or fails first: what
 * `context` holds is then for `stop` to free. An answer that comes too late is freed.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_ask(struct berth_actor *self, berth_address to, void *request,
                                  uint32_t timeout_ms, berth_reply_fn *done, void *context);

/* Answers `request`, which is lent or kept, and stays so. Takes `reply`, which may be NULL or the
 * request itself, and enters even a full mailbox. Only a request's first answer is delivered.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_reply(struct berth_actor *self, void *request, void *reply);

/* Answers it with an error instead. `reason` is one CamelCase word, as in berth_error_reason.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_refuse(struct berth_actor *self, void *request, const char *reason,
                                     const char *message);

/* Timers and blocking work. Neither is held up by a full mailbox. */

/* Takes `message`, which may be NULL, and lends it to `fire` no sooner than `delay_ms` from now. If
 * the actor stops first, it is freed. Returns a number for berth_actor_cancel, never 0.
 * Threads: the actor's. */
BERTH_PUBLIC uint64_t berth_actor_after(struct berth_actor *self, uint32_t delay_ms,
                                        berth_receive_fn *fire, void *message);

/* Stops a timer and frees its message, refusing a request as Unanswered. False if it has fired or
 * was cancelled already.
 * Threads: the actor's. */
BERTH_PUBLIC bool berth_actor_cancel(struct berth_actor *self, uint64_t timer);

/* Takes `message`, calls `work` on it where it may block, and then lends it to `done`, which may be
 * NULL. If the actor has stopped or failed by then, it is freed. `work` may outlast the actor, so
 * it touches neither its state nor its `args`, and makes no call on a system or a service. It runs
 * in libuv's pool (4 threads, or $UV_THREADPOOL_SIZE), which every system and service shares: what
 * may block for long belongs on a thread of your own.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_work(struct berth_actor *self, void (*work)(void *message),
                                   berth_receive_fn *done, void *message);

/* Ending. */

/* Asks for one call of this actor's `down` when `other` stops or fails, or soon if it is gone.
 * That stands even if this actor starts again meanwhile.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_monitor(struct berth_actor *self, berth_address other);

/* Ends the actor once this callback has returned. Requests in its mailbox are refused as Gone.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_exit(struct berth_actor *self);

/* The same, and logs why. A supervised actor starts again instead.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_fail(struct berth_actor *self, const char *why);

/* What the debug socket shows. */

/* One printable word for what it is doing. The string is kept, and must outlive the system.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_label(struct berth_actor *self, const char *label);

/* A line for the system's log, and for whoever traces this actor.
 * Threads: the actor's. */
BERTH_PUBLIC void berth_actor_log(struct berth_actor *self, const char *line);

#endif
