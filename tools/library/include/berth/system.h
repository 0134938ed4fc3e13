/* A system: a pool of threads, and the actors that live on them. A process may hold any number.
 * These are the calls from outside an actor; actor.h has those from inside. */
#ifndef BERTH_SYSTEM_H
#define BERTH_SYSTEM_H

#include <berth/message.h>

struct berth_system;
struct berth_actor;
struct berth_kind;

/* Names an actor within its own system, and is not used again. 0 is nobody. */
typedef uint64_t berth_address;

struct berth_system_options {
    size_t struct_size;
    size_t threads; /* Up to 256. 0 means one for each processor, up to 8. */
    /* Optional. The path of a Unix socket, for this user and root alone, which shows the actors
     * and their mailboxes to `berth actors --socket PATH`. Closing the system removes it. */
    const char *debug_socket;
    berth_log_fn *log; /* NULL writes to stderr. */
    void *context;     /* For `log`. */
};

/* Starts its threads. The caller closes it. `options` may be NULL.
 * Threads: any.
 * Errors: BadRequest, Unsupported; Conflict if the socket's path is in use; Internal if a thread
 * or the socket cannot be made. */
BERTH_PUBLIC struct berth_system *berth_system_open(const struct berth_system_options *options,
                                                    struct berth_error **err);

/* Stops every actor, waits for blocking work, frees the messages that are left, and frees the
 * system. NULL is fine.
 * Threads: any but its own. It blocks. No other thread's call on it may be under way or follow.
 * Errors: BadRequest on one of its own threads, or for a service's system. It then stays open. */
BERTH_PUBLIC int berth_system_close(struct berth_system *system, struct berth_error **err);

enum berth_spawn_flag {
    /* After berth_actor_fail it starts again, with the same address and mailbox and with a zeroed
     * state. The pause before that grows with each failure, up to a few seconds. */
    BERTH_SUPERVISED = 1 << 0
};

struct berth_spawn_options {
    size_t struct_size;
    const char *name; /* Optional, for berth_system_find. Printable, and with no '/'. */
    uint64_t flags;
    /* Optional: the calling actor. The new one shares its thread, and stops when it stops or fails.
     * Otherwise actors go to the system's threads in turn. */
    struct berth_actor *parent;
    void *args; /* Kept, and given to each start. */
    /* Optional. Gets `args` once the actor is gone, even if it never started: on its thread, or on
     * the one that closes the system. */
    void (*free_args)(void *args);
};

/* Makes an actor, which starts later. On failure `args` is still the caller's. `options` may be
 * NULL.
 * Threads: any; with a parent, that one's.
 * Errors: BadRequest, Unsupported; Conflict if an actor has that kind and name; Gone if the parent
 * is stopping. */
BERTH_PUBLIC berth_address berth_system_spawn(struct berth_system *system,
                                              const struct berth_kind *kind,
                                              const struct berth_spawn_options *options,
                                              struct berth_error **err);

/* The actor of that kind and name, or 0.
 * Threads: any. */
BERTH_PUBLIC berth_address berth_system_find(struct berth_system *system, const char *kind,
                                             const char *name);

enum berth_delivery {
    BERTH_SENT = 0,
    BERTH_FULL = 1, /* The mailbox is at its limit. The message is freed, and counted as dropped. */
    BERTH_GONE = 2  /* Nobody has that address. The message is freed. */
};

/* Takes `message`, and sends it as one that wants no answer: whoever asked with it hears nothing
 * until the deadline, so pass a request on with berth_actor_send. One thread's messages to one
 * actor keep their order.
 * Threads: any, another system's too. It never blocks. */
BERTH_PUBLIC enum berth_delivery berth_system_send(struct berth_system *system, berth_address to,
                                                   void *message);

/* Takes `request`, sends it, and waits for the answer. If `reply` is not NULL, *reply becomes a
 * message for the caller to free, or NULL.
 * Threads: any but the system's own. It blocks.
 * Errors: those of berth_reply_fn; BadRequest on one of the system's own threads. */
BERTH_PUBLIC int berth_system_call(struct berth_system *system, berth_address to, void *request,
                                   uint32_t timeout_ms, void **reply, struct berth_error **err);

/* Ends an actor, supervised or not, after the messages that are already in its mailbox. One that
 * fails in every `start` never gets that far.
 * Threads: any. It does not wait; a monitor hears of the end. */
BERTH_PUBLIC void berth_system_stop(struct berth_system *system, berth_address actor);

#endif
