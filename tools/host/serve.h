/* A host's life: it keeps a tunnel to its service, and does what comes through it. */
#pragma once

#include "tools/host/settings.h"

/* Returns once its token is refused, or it is told to end (0), or the first tunnel cannot be made;
 * it has then no process left. Calls `connected` when that one is up. */
int host_serve(const struct settings *settings, void (*connected)(void *user), void *user,
               struct berth_error *err);
