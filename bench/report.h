/* What a part finds: samples of berth and its peers, which become rows (row.h), and notes. */
#pragma once

#include "bench/row.h"

/* The samples of one contender. One with none did not run, and is left out. */
struct series {
    const char *name;
    double *values;
    size_t count;
};

void series_add(struct series *series, double value);

struct comparison {
    const char *id, *unit;
    enum target_kind kind;
    double target;
    struct series berth, peers[ROW_MOST_PEERS];
};

struct report {
    struct strlist wanted; /* The ids of the rows that were asked for. */
    json_t *items;
    struct strlist notes;
};

/* A part may skip the work for a row that nobody wants. */
bool report_wants(const struct report *report, const char *id);
/* Adds the row if it is wanted, and frees the comparison's samples. */
void report_add(struct report *report, struct comparison *comparison, const char *title_format, ...)
    PRINTF(3, 4);
void report_note(struct report *report, const char *format, ...) PRINTF(2, 3);
json_t *report_encode(const struct report *report); /* {items, notes} */
