/* Several callers at once, each on a thread of its own. */
#pragma once

#include "bench/caller.h"

enum {
    CROWD_SIZE = 8
};

typedef void crowd_job_fn(void *context, struct caller *caller, size_t number);

/* Does `job` once for each number below `count`, and returns how many that made a second. With a
 * NULL `address` there is no service, and the job's `caller` is NULL. */
double crowd_run(const char *address, size_t count, crowd_job_fn *job, void *context);
