/* The text of a program in a policy language, and refusals that point into it. */
#pragma once

#include "runtime/base/error.h"

enum {
    SOURCE_NESTING_LIMIT = 100
};

struct source {
    const char *text;
    size_t length;
};

/* Fails as BadRequest with "line 2, column 7: MESSAGE", and returns -1. `offset` is in bytes;
 * lines and columns count from 1, and columns count characters. */
int source_fail(struct berth_error *err, struct source source, size_t offset, const char *format,
                ...) PRINTF(4, 5);
