/* The size guard: it tells a directory's owner when the directory passes its limit.
 *
 * Walking every directory all the time would cost too much, so it watches the filesystem. Its
 * odometer adds up every change in the space used there, and a directory is measured once that has
 * advanced by as much as the directory had left. One writer's growth can hide behind another's
 * deletions, so all directories are also measured in turn, as slowly as it takes to stay cheap. */
#pragma once

#include "actors/content/task.h"

/* The zero value, with `queue` set, guards nothing. */
struct guard {
    struct task_queue *queue;
    struct map watches; /* By directory. */
    struct map owners;  /* By address, to a list of watches. */
    struct list turns;  /* The watches that have a limit, from the one measured longest ago. */
    uint64_t serial;

    int64_t used, odometer;
    int64_t first_due; /* No watch is due before the odometer reads this. */
    int64_t next_turn_ms;
    bool measuring;
    struct actor_timer timer;
};

/* Guards a directory until `owner` stops, in place of any earlier watch on it. The owner is told
 * once. A `limit` of 0 is none. */
void guard_watch(struct actor *self, struct guard *guard, const char *directory,
                 struct actor_ref owner, int64_t limit, bool is_empty);
void guard_forget(struct guard *guard, const char *directory);
void guard_forget_owner(struct guard *guard, struct actor_ref actor);

bool guard_has(const struct guard *guard, const char *directory);
struct actor_ref guard_owner(const struct guard *guard, const char *directory); /* Or nobody. */
int64_t guard_limit(const struct guard *guard, const char *directory);          /* Or 0. */

/* After a restart of the actor, which ends its timers and monitors. */
void guard_resume(struct actor *self, struct guard *guard);
void guard_free(struct guard *guard);
