/* An actor system: a pool of threads, each with a libuv loop and the actors that live on it.
 * A process may hold any number. Unless a function says otherwise, any thread may call it. */
#pragma once

#include "runtime/actor/actor.h"

struct actor_system_options {
    unsigned threads; /* 0 means one for each processor, up to 8. */
    /* Gets each line of the log, printable and without a line feed, on any of the threads.
     * NULL writes them to stderr. */
    void (*log)(void *context, const char *line);
    void *log_context;
};

struct actor_system *actor_system_new(const struct actor_system_options *options,
                                      struct berth_error *err);
/* Stops every actor, each thread's latest first, and waits for their handles and work. Not for an
 * actor's thread. NULL is fine. */
void actor_system_free(struct actor_system *system);

/* As actor_spawn and actor_send, from outside any actor. ACTOR_NEARBY is the first thread. */
struct actor_ref actor_system_spawn(struct actor_system *system, const struct actor_kind *kind,
                                    const struct actor_options *options);
enum actor_delivery actor_system_send(struct actor_system *system, struct actor_ref to,
                                      void *message);
/* As actor_ask, but blocks, so not for an actor's thread. The caller frees *reply, if it asks
 * for it. */
int actor_system_call(struct actor_system *system, struct actor_ref to, void *request,
                      int64_t timeout_ms, struct message **reply, struct berth_error *err);

/* Ends an actor, after the messages that are already in its mailbox. */
void actor_system_stop(struct actor_system *system, struct actor_ref actor);
/* The same, but it waits for that, so it is not for an actor's thread. */
void actor_system_end(struct actor_system *system, struct actor_ref actor);
/* Makes an actor fail at that point instead. */
void actor_system_kill(struct actor_system *system, struct actor_ref actor);

/* The actor of that kind and name, or the zero address. */
struct actor_ref actor_find(struct actor_system *system, const char *kind, const char *name);

/* actor_system_wait blocks until someone calls actor_system_quit, and returns the first status. */
void actor_system_quit(struct actor_system *system, int status);
int actor_system_wait(struct actor_system *system);

struct actor_report {
    struct actor_ref ref;
    const char *kind;
    const char *name; /* "" if it has none. */
    const char *label;
    unsigned thread;
    unsigned restarts;
    uint32_t depth, peak;
    uint64_t processed, dropped;
};

/* Reports on every actor, even one whose thread is stuck. `visit` runs under the system's lock:
 * it copies what it wants and calls nothing of the system's. */
void actor_system_survey(struct actor_system *system,
                         void (*visit)(void *context, const struct actor_report *report),
                         void *context);

/* Tracing. */

struct actor_trace {
    struct message head;
    int64_t time_ms;
    char *actor;       /* KIND/NAME */
    const char *event; /* "start", "receive", "note" or "stop" */
    char *detail;      /* The message's type, or the note. */
};
extern const struct message_type actor_trace_type;

/* Sends `listener` an `actor_trace` for each event of the actors, present and future, whose
 * KIND or KIND/NAME matches the glob `pattern`. Events that find its mailbox full are counted
 * there as dropped. Returns a number for actor_untrace. */
uint64_t actor_trace(struct actor_system *system, const char *pattern, struct actor_ref listener);
void actor_untrace(struct actor_system *system, uint64_t trace);
