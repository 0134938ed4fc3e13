/* The service as the main process of a systemd unit, with Type=notify and Delegate=yes. */
#pragma once

#include "runtime/base/error.h"

/* Comes before any thread or child. Makes room for the sandboxes' cgroups in the unit's, and takes
 * $NOTIFY_SOCKET out of the environment. Returns a socket for systemd_ready, or -1. */
int systemd_begin(struct berth_error *err);
/* Says that the service answers requests. */
int systemd_ready(int manager, struct berth_error *err);
