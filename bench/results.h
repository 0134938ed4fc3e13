/* The results of a whole run, which are what --json prints. The form is in docs/performance.md. */
#pragma once

#include "bench/row.h"

struct results {
    json_t *json;
    struct row *rows; /* Its items, decoded. */
    size_t count;
};

/* The members that any JSON of berth-bench begins with: its format, the date and the machine. */
json_t *results_heading(const char *benchmark, const char *scratch);
void results_print_json(const json_t *json);

struct results results_new(const char *benchmark, const char *scratch);
/* Reads what --json printed. The first file gives the heading. `paths` ends in NULL. */
struct results results_load(char *const *paths);
/* Adds the items and notes of `more`. A row replaces an earlier one with its id. */
void results_merge(struct results *results, const json_t *more);
void results_free(struct results *results);

/* A sentence on when and where they were taken. The caller frees it. */
char *results_describe(const struct results *results);
/* Appends their notes; and, for `all`, which rows they lack. */
void results_notes(const struct results *results, struct strlist *notes);
