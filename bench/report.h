/* Figures, and how they compare with their peers and targets. */
#pragma once

#include "runtime/base/json.h"

/* The samples of one contender. One with none did not run, and is left out. */
struct series {
    const char *name;
    double *values;
    size_t count;
};

void series_add(struct series *series, double value);

enum target_kind {
    TARGET_RATIO_AT_MOST, /* Of the medians: berth's, over its first peer's. */
    TARGET_RATIO_AT_LEAST,
    TARGET_AT_MOST, /* berth's median, in the comparison's unit. */
};

struct comparison {
    const char *id, *unit;
    enum target_kind kind;
    double target;
    struct series berth, peers[2];
};

struct report {
    const char *benchmark;
    bool as_json; /* Otherwise each part is printed as it comes. */
    json_t *items;
    struct strlist notes;
};

/* Frees the comparison's samples. */
void report_add(struct report *report, struct comparison *comparison, const char *title_format, ...)
    PRINTF(3, 4);
void report_note(struct report *report, const char *format, ...) PRINTF(2, 3);
/* Prints what has not been printed yet. */
void report_print(const struct report *report);
