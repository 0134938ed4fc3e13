/* One connection's bytes: an nng stream on a libuv loop, by the rules of runtime/io/stream.h. */
#pragma once

#include <nng/nng.h>
#include <uv.h>

#include "runtime/base/buf.h"

struct pipe;

struct pipe_events {
    void (*read)(void *user, const char *bytes, size_t length);
    void (*written)(void *user);
    void (*failed)(void *user, const char *problem); /* The owner then closes it. */
};

/* Takes `stream`. */
struct pipe *pipe_open(uv_loop_t *loop, nng_stream *stream, const struct pipe_events *events,
                       void *user);
/* Who is at the other end, for the log. The caller frees it. */
char *pipe_peer(const struct pipe *pipe);

/* Asks for one `read`, unless one is on its way. */
void pipe_read(struct pipe *pipe);
/* Takes what is in `bytes`; or returns false, if an earlier write is not yet `written`. */
bool pipe_write(struct pipe *pipe, struct buf *bytes);

void pipe_close(struct pipe *pipe);
/* Closes it too, but first takes what is in `last`, and gives the peer a moment to read that and
 * hang up. To hang up first could reset the connection, and lose it. */
void pipe_close_after(struct pipe *pipe, struct buf *last);
