/* A place in a JSON value, and refusals that name it. Locations are chained on the stack. */
#pragma once

#include "runtime/base/error.h"

struct location {
    const struct location *parent; /* NULL for a member of the root. The root itself is NULL. */
    const char *key;               /* NULL for an item of a list. */
    size_t index;
};

/* Where a refusal goes. Either may be NULL. */
struct refusal {
    struct berth_error *err;
    char **pointer; /* Gets the field's JSON Pointer, for the caller to free. */
};

/* Fails as BadRequest with "spec.ports[0].name: MESSAGE", and returns -1. */
int location_refuse(struct refusal refusal, const struct location *field, const char *format, ...)
    PRINTF(3, 4);
