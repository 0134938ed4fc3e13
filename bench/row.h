/* One row of results: berth's figures, its peers' and the target. It owns none of its texts. */
#pragma once

#include "runtime/base/json.h"

enum {
    ROW_MOST_PEERS = 2
};

enum target_kind {
    TARGET_RATIO_AT_MOST, /* Of the medians: berth's, over its first peer's. */
    TARGET_RATIO_AT_LEAST,
    TARGET_AT_MOST, /* berth's median, in the row's unit. */
};

struct figures {
    const char *name;
    json_int_t samples; /* 0 if it did not run. */
    double p50, p90, p99;
};

struct row {
    const char *id, *title, *unit;
    enum target_kind kind;
    double target;
    struct figures berth, peers[ROW_MOST_PEERS];
};

/* berth's median over a peer's; NaN if there is nothing to divide by. */
double row_ratio(const struct row *row, size_t peer);
/* What the target bounds: the ratio to the first peer, or berth's median. */
double row_outcome(const struct row *row);
/* How many times better than its target the row is: below 1 it is missed, and NaN is unknown. */
double row_margin(const struct row *row);
const char *row_verdict(const struct row *row);   /* met, missed or unknown */
char *row_describe_target(const struct row *row); /* The caller frees it. */

/* The form is in docs/performance.md. A decoded row borrows from `json`. */
json_t *row_encode(const struct row *row);
bool row_decode(json_t *json, struct row *row);
