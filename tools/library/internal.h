/* What the library's own files share. The library is a face on runtime/actor and actors/service:
 * it checks and copies what a program gives it, and schedules nothing itself.
 *
 * Only include/berth/ is public. Its `struct berth_error` is that of runtime/base/error.h, whose
 * members and functions stay hidden. */
#pragma once

#include <berth/berth.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/actor/system.h"
#include "runtime/base/list.h"

/* base.c */

/* Moves `cause` into a new *err, if that is wanted. Returns -1. */
int library_fail(struct berth_error **err, struct berth_error *cause);

/* Copies a program's struct, of any release, into the zeroed *to. `last` was the last member in
 * the first release, and never changes. A later member must leave no padding at the struct's end,
 * which an older library would take for a member that is set. */
#define SIZED_READ(to, from, tag, last, err)                                                       \
    sized_read(to, sizeof(struct tag), from, offsetof(struct tag, last) + sizeof((to)->last),      \
               #tag, err)
int sized_read(void *to, size_t known, const void *from, size_t least, const char *tag,
               struct berth_error *err);

/* A thread inherits its maker's mask, so this keeps the program's signals off the library's
 * threads, and the library's SIGPIPE off the program:
 *     AUTO(signals_restore) sigset_t before = signals_hold(); */
sigset_t signals_hold(void);
void signals_restore(const sigset_t *before);

/* message.c */

/* The runtime's message around a program's. It carries a runtime type of its own, so that traces
 * and errors name the program's type, and no table of types is needed. */
struct parcel {
    struct message head;
    struct message_type inner_type;
    const struct berth_type *type;
    struct parcel **loan;        /* The lender's pointer to it, while it is lent. */
    void (*work)(void *message); /* These three are set during berth_actor_work. */
    berth_receive_fn *worked;
    struct list_node job;
    max_align_t payload[];
};

/* For parcel_of and parcel_take, NULL stays NULL. */
struct parcel *parcel_of(const void *message);
struct parcel *parcel_take(void *message); /* Ends any loan. */
bool parcel_is(const struct message *message);

/* system.c */

struct berth_system {
    struct actor_system *inner;
    char *debug_socket;     /* Absolute, or NULL. */
    bool of_service;        /* Which closes it. */
    pthread_mutex_t naming; /* Makes looking for a name and taking it one step. */
};

/* What the runtime calls a program's kind. The caller frees it. */
char *system_kind_name(const struct berth_system *system, const char *kind);
int system_check_threads(size_t threads, struct berth_error *err);
/* Refuses a call that would wait for the thread that it is made on. */
int system_check_outside(const struct berth_system *system, const char *call,
                         struct berth_error *err);

static inline enum berth_delivery delivery_of(enum actor_delivery delivery)
{
    if (delivery == ACTOR_SENT)
        return BERTH_SENT;
    return delivery == ACTOR_FULL ? BERTH_FULL : BERTH_GONE;
}
