/* What a sandbox's proxy would not or could not let through, for a person or a model to read. */
#pragma once

#include "runtime/base/json.h"

enum {
    REFUSALS_LIMIT = 16
};

/* The zero value is none. */
struct refusals {
    struct strlist lines; /* refusals: "REASON: MESSAGE", printable, and no two alike. */
    uint64_t omitted;     /* omitted: how many came once that list was full. */
};

void refusals_add(struct refusals *refusals, const char *line);
void refusals_free(struct refusals *refusals);

json_t *refusals_encode(const struct refusals *refusals);
/* Adds a line for each in an answer, and one for those that it omits. */
void refusals_describe(const json_t *answer, struct strlist *out);
