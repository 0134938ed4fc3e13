/* The children of a host that act for its claim. */
#pragma once

#include <sys/types.h>

#include "proto/spawn/job.h"

/* Forks. The child has a session of its own, `log` as its output, and no other descriptor but the
 * `count` in `kept`, which it finds from TENANT_FIRST_FD on. */
pid_t tenant_fork(int log, const int *kept, size_t count);
enum {
    TENANT_FIRST_FD = 3
};

/* For such a child. Makes the job's directories, gives up root and all privilege, puts the filter
 * of system calls in place, and takes the job's environment for its own. */
int tenant_become(const struct spawn_job *job, struct berth_error *err);

/* Returns once this process has no descendant. */
void tenant_end_all(void);
