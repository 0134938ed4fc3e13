/* What a first process does in a pod, where nobody outside has bound its sockets, and where its
 * predecessor may still be running. */
#pragma once

#include "tools/codegen/init/job.h"
#include "tools/codegen/init/options.h"

/* Blocks until it holds the lock and the --await address answers. Opens the status descriptor, and
 * the built-in server's port. Fails as WorkspaceFailed if the operator did not make the lock on
 * this volume, or if the working directory is not the one of that inode. */
int pod_enter(struct init_options *options, struct berth_error *err);

/* From now on, keeps the lock file empty. */
void pod_guard(struct init_pod *pod, uv_loop_t *loop);

/* For when every port answers: relays those that a command bound to loopback alone, and then opens
 * the channel. */
int pod_open(const struct init_options *options, struct jobs *jobs, struct berth_error *err);
