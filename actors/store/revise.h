/* What a change makes of an object, for a backend that has no API server to decide it. Pure. */
#pragma once

#include "actors/store/store.h"

/* What a new object is given. */
struct birth {
    const char *uid; /* NULL keeps the one that it has. */
    int64_t now_ms;
};

/* Changes *stored, which is NULL if there is no such object, in place. It comes to share parts of
 * `wanted`, which the caller then drops. */
enum store_outcome revise(enum store_verb verb, json_t *wanted, json_t **stored,
                          const struct birth *birth);
/* The resourceVersion that follows that one. The caller frees it. */
char *revise_next_version(const char *version);
