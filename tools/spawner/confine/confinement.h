/* What every recipe prepares once: the filter, and for root, the way to another user. */
#pragma once

#include "tools/spawner/confine/filter.h"
#include "tools/spawner/confine/stage.h"

struct confinement {
    struct buf filter;
    struct stage stage;
};

/* NULL on failure. */
struct confinement *confinement_prepare(enum filter_kind kind, struct berth_error *err);
/* Serves as a recipe's `release`. */
void confinement_release(void *state);
