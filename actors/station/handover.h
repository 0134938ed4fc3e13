/* Fetches, from a sandbox's first process, the listening socket that it made in its own network. */
#pragma once

#include <uv.h>

#include "runtime/base/error.h"

struct handover;

/* Called once, and the handover is then gone. The callee owns `fd`, or `err` says why it is -1. */
typedef void handover_done(void *user, int fd, const struct berth_error *err);

/* `channel` is the path of a Unix socket. NULL if it cannot be asked. */
struct handover *handover_start(uv_loop_t *loop, const char *channel, handover_done *done,
                                void *user, struct berth_error *err);
void handover_cancel(struct handover *handover); /* NULL is fine. */
