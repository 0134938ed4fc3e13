/* Exact decimal numbers, as quantities and durations write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct decimal {
    int64_t digits;
    int exponent; /* Of ten. */
};

/* Reads `1`, `1.5`, `1.` or `.5` at *text, and moves past it. */
bool decimal_scan(const char **text, struct decimal *out);
/* `number` times a positive `factor`, rounded up. False if that does not fit. */
bool decimal_scale(struct decimal number, int64_t factor, int64_t *out);
