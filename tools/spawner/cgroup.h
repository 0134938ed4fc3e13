/* Control groups, v2 or v1. A spawner has a pool, with one cgroup in it for each sandbox. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/error.h"

enum cgroup_controller {
    CGROUP_MEMORY,
    CGROUP_PIDS,
    CGROUP_CPU,
    CGROUP_CONTROLLER_COUNT
};

enum {
    CGROUP_MOST_SPARES = 16
};

struct cgroup_limits {
    int64_t cpu_millis, memory_bytes, max_processes; /* 0 for no limit. */
};

/* The zero value is none. */
struct cgroup {
    uint64_t number; /* Its name in the pool. */
    struct cgroup_limits limits;
};

struct cgroup_pool {
    int version; /* 0 if no cgroup can be written. The calls below then do nothing. */
    /* NULL for a controller that is not to be had. Under v2 the rest are one directory. */
    char *dirs[CGROUP_CONTROLLER_COUNT];
    uint64_t made;
    struct cgroup spares[CGROUP_MOST_SPARES]; /* Empty ones, oldest first. */
    size_t spare_count;
};

/* Makes a pool, having first listed its directories in the file `ledger`. */
struct cgroup_pool cgroup_pool_open(const char *ledger);
void cgroup_pool_remove(struct cgroup_pool *pool);
/* Kills what is in the pools that `ledger` lists, and removes them and it. */
void cgroup_pool_sweep(const char *ledger);

/* Gives an empty cgroup with those limits. The caller removes it, even after a failure. */
int cgroup_take(struct cgroup_pool *pool, struct cgroup_limits limits, struct cgroup *out,
                struct berth_error *err);
/* Like fork. The child then calls cgroup_join; between them, they put it in the cgroup. */
pid_t cgroup_fork(const struct cgroup_pool *pool, const struct cgroup *cgroup);
int cgroup_join(const struct cgroup_pool *pool, const struct cgroup *cgroup,
                struct berth_error *err);
/* Whether the kernel has killed a process of it for want of memory. */
bool cgroup_ran_out(const struct cgroup_pool *pool, const struct cgroup *cgroup);
void cgroup_remove(const struct cgroup_pool *pool, const struct cgroup *cgroup);

/* Making and removing a cgroup is dear, so one can serve again. This keeps it for cgroup_take if
 * it is as good as new, and otherwise removes it. Its processes must have had no way to change it.
 */
void cgroup_give_back(struct cgroup_pool *pool, const struct cgroup *cgroup);
/* Removes the oldest of those, until no more than `most` are left. */
void cgroup_trim_spares(struct cgroup_pool *pool, size_t most);
