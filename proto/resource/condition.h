/* The conditions in a resource's status. The zero value is an empty set. */
#pragma once

#include "runtime/base/json.h"

struct condition {
    char *type;
    bool holds; /* Its status: "True" or "False". */
    char *reason;
    char *message;
    int64_t since_ms; /* lastTransitionTime */
};

struct conditions {
    struct condition *items;
    size_t count;
};

/* Adds or updates one, and returns whether anything changed. `now_ms` is recorded if it is new
 * or `holds` has changed. */
bool conditions_set(struct conditions *set, const char *type, bool holds, const char *reason,
                    const char *message, int64_t now_ms);
bool conditions_merge(struct conditions *set, const struct conditions *more, int64_t now_ms);
const struct condition *conditions_find(const struct conditions *set, const char *type);
bool conditions_remove(struct conditions *set, const char *type);
void conditions_free(struct conditions *set);

json_t *conditions_encode(const struct conditions *set);
void conditions_decode(const json_t *array, struct conditions *set);
