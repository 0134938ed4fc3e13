/* /metrics, in Prometheus's text format. The zero value has counted nothing. */
#pragma once

#include "actors/reconciler/census.h"
#include "runtime/actor/system.h"
#include "runtime/base/buf.h"
#include "runtime/base/map.h"

enum {
    METRICS_BUCKETS = 14
};

struct metrics {
    struct map requests; /* From labels, as they are printed, to a uint64_t. */
    uint64_t acquires, acquires_within[METRICS_BUCKETS];
    double acquire_seconds;
};

/* `route` is a path in the table, or NULL for a request that had none. */
void metrics_count_request(struct metrics *metrics, const char *route, int status);
void metrics_time_acquire(struct metrics *metrics, double seconds);
void metrics_write(const struct metrics *metrics, const struct census *census,
                   struct actor_system *system, struct buf *out);
void metrics_free(struct metrics *metrics);
