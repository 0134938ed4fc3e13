/* What became of the arrivals at a deployment. Each ends as just one of completed, refused and
 * interrupted. The zero value is empty, and its memory is bounded. */
#pragma once

#include "bench/histogram.h"
#include "runtime/base/json.h"

enum stage {
    STAGE_SEND,    /* From an arrival's scheduled time until this program got to it. */
    STAGE_ACQUIRE, /* From the scheduled time too, so that every wait shows. */
    STAGE_CALL,
    STAGE_RELEASE,
    STAGE_WHOLE,
    STAGE_COUNT
};

enum {
    TALLY_MOST_REFUSALS = 32 /* Kinds of them. The last stands for all others. */
};

struct refusal {
    enum stage stage;
    struct berth_error first;
    size_t count;
};

struct tally {
    size_t arrivals, completed, refused, interrupted;
    size_t unreleased, most_open;
    double seconds;
    struct histogram latencies[STAGE_COUNT];          /* Of the stages that succeeded. */
    struct refusal refusals[TALLY_MOST_REFUSALS + 1]; /* Ends with a zeroed one. */
};

void tally_refusal(struct tally *tally, enum stage stage, const struct berth_error *err);
void tally_free(struct tally *tally);

void tally_print(const struct tally *tally);
json_t *tally_encode(const struct tally *tally);
