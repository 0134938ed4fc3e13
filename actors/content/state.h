/* What the parts of the content actor share. */
#pragma once

#include "actors/content/content.h"
#include "actors/content/guard.h"
#include "actors/content/spare.h"
#include "actors/content/tree.h"

/* It outlives a restart of the actor, because tasks in the work pool do. */
struct content {
    struct task_queue queue;
    struct guard guard;
    struct spares spares; /* For tasks in LANE_INSTANT. */
    bool emptying_trash, more_trash;
};

struct content *content_of(const struct actor *self);

/* Submits a task with the request that is being handled, unless too many wait already. */
void content_accept(struct actor *self, struct task *task);
/* Answers the request of a task: under `reason` if it failed, or else with the reply that it takes
 * from the pointer at `reply_slot`. */
void content_answer(struct actor *self, const struct task *task, const char *reason,
                    void *reply_slot);

void content_on_resolve(struct actor *self, void *message);
void content_on_prepare(struct actor *self, void *message);
void content_on_sync(struct actor *self, void *message);
void content_on_discard(struct actor *self, void *message);
void content_on_sweep(struct actor *self, void *message);
void content_empty_trash(struct actor *self);

/* The lane for a copy of this tree, by a short look at it. `is_empty` may be NULL. */
enum lane content_lane_for(int parent, const char *name, enum tree_access access, bool *is_empty);
