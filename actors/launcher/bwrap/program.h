/* Where bubblewrap and runsc are, and the program that they run. */
#pragma once

#include "runtime/base/error.h"

#define BWRAP_VARIABLE "BERTH_BWRAP"
#define RUNSC_VARIABLE "BERTH_RUNSC"
#define BWRAP_PROGRAMS "/run/berth" /* Inside a sandbox. */
#define BWRAP_INIT BWRAP_PROGRAMS "/berth-codegen"

/* The path in that variable, or else the first in the system's own directories: a service that
 * was started on demand has no caller's PATH. Blocks. Fails as LaunchFailed. */
const char *bwrap_find(struct berth_error *err);
const char *runsc_find(struct berth_error *err);
