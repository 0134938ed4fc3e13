/* A systemd scope: cgroups for a process whose own are not writable, as in an SSH session, or
 * lack the cpu controller, which systemd enables only on demand. */
#pragma once

#include <stdbool.h>

/* Makes one on trial, since there is no coming back from a systemd-run that fails after exec. */
bool scope_available(void);
/* Runs this program again in a delegated scope, with `argv`. Returns only on failure. */
void scope_exec(char *const *argv);
/* In that scope, or any delegated unit: moves down into a leaf, which lets the unit hand its
 * controllers down. It leaves alone a cgroup that holds other processes. */
void scope_settle(void);
