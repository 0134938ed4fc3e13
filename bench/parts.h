/* What there is to measure. A benchmark is a word on the command line and a set of sizes. Each of
 * its parts runs in a process of its own, and gives one or more rows. */
#pragma once

#include "bench/bench.h"

struct benchmark {
    const char *name, *summary;
    const char *counted, *held; /* What --count and --alive are numbers of. */
    struct sizes usual, least, most;
};

struct part {
    const char *benchmark;
    const char *rows; /* Their ids, with commas between. */
    void (*run)(struct bench *bench);
    bool needs_cluster;
};

/* Each ends with a zeroed entry. */
extern const struct benchmark benchmarks[];
extern const struct part parts[];

const struct benchmark *benchmark_named(const char *name); /* Or NULL. */
const struct part *part_with_row(const char *id);          /* Or NULL. */
/* Appends the ids of a text that has commas between them. */
void rows_split(const char *text, struct strlist *ids);
