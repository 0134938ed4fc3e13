/* Finding a sandbox's processes by descent, where no PID namespace holds them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool family_descends(pid_t pid, pid_t ancestor);

/* Kills and reaps the children of this process, which must be a subreaper, and then those that they
 * leave to it, until there are none. `spare`, if it is not NULL, names children to leave alone. */
void family_end(bool (*spare)(const void *context, pid_t pid), const void *context);
