/* What a first process does as gVisor's guest, to which no socket can be passed.
 *
 * Another first process runs in front of gVisor, holds the sockets and shares its loopback. That
 * one answers a proxy itself, and relays all else on the channel to the guest's port. */
#pragma once

#include "tools/codegen/init/job.h"
#include "tools/codegen/init/options.h"

/* Becomes user 1000, with no capability and under the filter. Opens the built-in server's port. */
int guest_enter(struct init_options *options, struct berth_error *err);
/* For when every port answers: opens the channel, which tells the front that it is ready. */
int guest_open(const struct init_options *options, struct jobs *jobs, struct berth_error *err);
