/* What a scalar means. kubectl follows YAML 1.1 here: `yes` and `off` are booleans, and 0755 is
 * octal. Dates and 12:30 stay strings. For this folder alone. */
#pragma once

#include "runtime/base/json.h"

/* A new reference. `tag` is NULL for a plain scalar that has none. */
json_t *scalar_resolve(const char *text, const char *tag, struct berth_error *err);
/* The key that a value stands for, for the caller to free. NULL for null and for a collection. */
char *scalar_as_key(const json_t *value);
