/* A job: one command of `berth run`, and the connection that it runs for.
 *
 * If the connection ends first, every process of the command's session is killed. If the command
 * ends first, what it left in the background lives on, and its output is read and dropped. */
#pragma once

#include "proto/channel/channel.h"
#include "runtime/base/list.h"
#include "runtime/io/stream.h"

struct jobs {
    uv_loop_t *loop;
    int terminals_fd; /* For child_start. */
    struct list running;
};

/* On success it takes `caller`, and has answered it. */
int job_start(struct jobs *jobs, struct stream *caller, const struct channel_run *run,
              struct berth_error *err);
/* Tells the job, if `pid` is one's, that its command has ended. `status` is waitpid's. */
void jobs_reaped(struct jobs *jobs, pid_t pid, int status);

void caller_send(struct stream *caller, const struct channel_frame *frame);
