/* Kubernetes quantities that are not negative: 2, 0.5, 500m, 20Gi, 1e9. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In whole units (bytes) or thousandths (of a CPU), rounded up. False for NULL, for other text,
 * and for a value that does not fit. */
bool quantity_parse(const char *text, int64_t *units);
bool quantity_parse_millis(const char *text, int64_t *millis);
/* Approximately, and this one may be negative. */
bool quantity_parse_real(const char *text, double *out);

struct quantity_text {
    char text[32];
};

/* Exact, with the largest suffix that divides it: 20Gi, 5M, 1001. */
struct quantity_text quantity_format(int64_t units);
