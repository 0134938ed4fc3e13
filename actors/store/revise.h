/* What a change makes of an object, for a backend that has no API server to decide it. Pure. */
#pragma once

#include "actors/store/store.h"

/* What a new object is given. */
struct birth {
    uint64_t random[2];
    int64_t now_ms;
};

/* `current` is NULL if there is none. When the outcome is STORE_CREATED or STORE_CHANGED, *next is
 * the version to store, for the caller to drop. */
enum store_outcome revise(enum store_verb verb, const struct object *wanted,
                          const struct object *current, const struct birth *birth,
                          const struct object **next);
