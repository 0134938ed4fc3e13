/* What every cmocka test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "runtime/base/mem.h"

/* Runs `test` once for each row of the array `rows`, under the row's `name`, with the row as its
 * state. Returns the number of failures. */
#define run_table(rows, test) run_rows(#rows, rows, COUNT(rows), sizeof(*(rows)), test)

/* As run_table. Each row begins with its name, a `const char *`. */
int run_rows(const char *title, const void *rows, size_t count, size_t size,
             CMUnitTestFunction test);

/* Fails unless `text` contains `part`. */
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);
