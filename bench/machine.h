/* The machine that a benchmark runs on. */
#pragma once

#include "runtime/base/json.h"

/* It names the file system of `scratch`, unless that is NULL. */
json_t *machine_encode(const char *scratch);
char *machine_describe(const json_t *machine); /* In a line, which the caller frees. */
