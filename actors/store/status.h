/* The status of a class, a registry or a runtime. */
#pragma once

#include "actors/store/store.h"
#include "proto/resource/condition.h"

/* Stores {observedGeneration, revision, conditions} as the object's status, unless it is that
 * already. A condition that has not flipped keeps its time. `revision` may be NULL.
 * Nobody waits for it: a write that is lost is made again when the object is next looked at. */
void status_publish(struct actor *self, struct actor_ref store, const struct object *object,
                    const char *revision, const struct conditions *conditions);
/* The same with any other fields, which it takes. */
void status_publish_with(struct actor *self, struct actor_ref store, const struct object *object,
                         json_t *fields, const struct conditions *conditions);
