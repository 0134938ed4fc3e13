/* Moving the work in and out, each time in a child that is no more than the tools are. */
#pragma once

#include "proto/spawn/job.h"

/* Each returns a socket that behaves as proto/tunnel/frame.h says, or -1. What is put replaces all
 * that was there; if it is nothing, `repo` is cloned, unless that is NULL. */
int work_put(const struct spawn_job *job, const char *repo, int log);
int work_get(const struct spawn_job *job, int log);
