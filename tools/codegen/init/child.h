/* A job's processes: a session of their own, on pipes or on a new terminal. */
#pragma once

#include "proto/channel/channel.h"

/* Returns the session's leader, whose status is the command's and whose group takes its signals.
 * The caller owns `ends`: the other ends of its stdin, stdout and stderr (-1 if that is merged).
 * `terminals` is the socket of a keeper that opens them, or -1. */
pid_t child_start(const struct channel_run *run, int terminals, int ends[3],
                  struct berth_error *err);

/* `fd` is the other end of its stdout. Does nothing unless that is a terminal. */
void child_resize(int fd, struct channel_size size);

/* Kills the leader's group, and every other group in its session. */
void child_kill(pid_t leader);

/* Ends this process; and first, if it leads a PID namespace, every other. The kernel would end
 * them only after it had dropped a pod's lock. */
_Noreturn void child_end_all(int status);
