/* Gives a sandbox's first process one file, over its channel. See stream.h for the rules. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/io/stream.h"

struct upload;

/* `err` is NULL once the file is there. */
typedef void upload_done(void *user, const struct berth_error *err);

/* `channel` is unix:PATH or IP:PORT. */
struct upload *upload_start(uv_loop_t *loop, const char *channel, const char *path,
                            const struct buf *content, upload_done *done, void *user,
                            struct berth_error *err);
/* The owner calls this in `done`, or sooner. */
void upload_close(struct upload *upload);
