/* Watching the warm pool of the class `codegen`, through its service. */
#pragma once

#include "bench/caller.h"

/* Waits until it is full, and its status counts that many claims. Returns NULL; or why it will not
 * fill, for the caller to free. A claim that found it empty ends the run, as does a wait of
 * minutes. */
char *warm_await(struct caller *caller, const char *namespace, size_t claims);
