/* One evaluation: its input, its memory and what it has spent. Once it is past a limit, every
 * further step is refused and its result, whatever that is, does not count. */
#pragma once

#include "proto/cel/cel.h"
#include "proto/cel/value.h"
#include "runtime/base/arena.h"

enum {
    CEL_BYTES_PER_STEP = 64,     /* Of text that is compared, searched or copied whole. */
    CEL_CHARACTERS_PER_STEP = 4, /* Of text that is rewritten a character at a time. */
};

struct cel_run {
    struct cel_input input;
    bool (*read_zone)(const char *name, struct buf *out);
    struct arena *arena;
    uint64_t cost;
    bool out_of_memory;
};

static inline bool cel_is_spent(const struct cel_run *run)
{
    return run->cost > CEL_COST_LIMIT;
}

/* Each of these three says whether the work may go ahead. */
static inline bool cel_spend(struct cel_run *run, uint64_t steps)
{
    run->cost += steps;
    return !cel_is_spent(run);
}

static inline bool cel_spend_bytes(struct cel_run *run, size_t length)
{
    return cel_spend(run, length / CEL_BYTES_PER_STEP);
}

bool cel_has_room(struct cel_run *run, size_t size);

/* The error to return when one of them has said no. */
struct cel_value cel_spent(void);
/* Fails as TooLarge, naming the limit, if the run is past one. */
int cel_check_limits(const struct cel_run *run, struct berth_error *err);

struct cel_value cel_error(struct cel_run *run, const char *format, ...) PRINTF(2, 3);

/* Room for `count` values at a step each, or NULL past a limit. */
struct cel_value *cel_new_values(struct cel_run *run, size_t count);
/* A string with a copy of what was built. */
struct cel_value cel_new_string(struct cel_run *run, const struct buf *built);
struct cel_value cel_new_optional(struct cel_run *run, const struct cel_value *held);
