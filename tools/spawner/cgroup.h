/* Control groups, v2 or v1. A spawner has a pool, with one cgroup in it for each sandbox. */
#pragma once

#include <sys/types.h>

#include "proto/spawn/job.h"

enum cgroup_controller {
    CGROUP_MEMORY,
    CGROUP_PIDS,
    CGROUP_CPU,
    CGROUP_CONTROLLER_COUNT
};

struct cgroup_pool {
    int version; /* 0 if no cgroup can be written. The calls below then do nothing. */
    /* NULL for a controller that is not to be had. Under v2 the rest are one directory. */
    char *dirs[CGROUP_CONTROLLER_COUNT];
};

/* Makes a pool, having first listed its directories in the file `ledger`. */
struct cgroup_pool cgroup_pool_open(const char *ledger);
void cgroup_pool_remove(struct cgroup_pool *pool);
/* Kills what is in the pools that `ledger` lists, and removes them and it. */
void cgroup_pool_sweep(const char *ledger);

int cgroup_create(const struct cgroup_pool *pool, const char *id, const struct spawn_job *job,
                  struct berth_error *err);
/* Like fork. The child then calls cgroup_join; between them, they put it in the cgroup. */
pid_t cgroup_fork(const struct cgroup_pool *pool, const char *id);
int cgroup_join(const struct cgroup_pool *pool, const char *id, struct berth_error *err);
/* Whether the kernel has killed a process of it for want of memory. */
bool cgroup_ran_out(const struct cgroup_pool *pool, const char *id);
void cgroup_remove(const struct cgroup_pool *pool, const char *id);
