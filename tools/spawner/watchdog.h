/* A memory limit without a cgroup. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* If the processes in `proc`, a sandbox's own /proc, hold more than `limit` bytes between them,
 * kills the one that holds most, and returns its id in the sandbox. Otherwise returns 0.
 * With a `keeper`, `proc` is the machine's, and only the keeper's descendants count. */
long watchdog_enforce(int proc, pid_t keeper, int64_t limit);
