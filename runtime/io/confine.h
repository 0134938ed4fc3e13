/* Giving up privileges for good. */
#pragma once

#include <stddef.h>

/* Drops every capability, forbids gaining any, and installs a seccomp program, for this thread and
 * all that it starts. Returns -1 with errno set on failure. */
int confine_self(const void *filter, size_t length);
