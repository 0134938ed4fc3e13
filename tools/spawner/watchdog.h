/* A memory limit without a cgroup. */
#pragma once

#include <stdint.h>

/* If the processes in `proc`, a sandbox's own /proc, hold more than `limit` bytes between them,
 * kills the one that holds most, and returns its id in the sandbox. Otherwise returns 0. */
long watchdog_enforce(int proc, int64_t limit);
