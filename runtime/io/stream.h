/* A stream of bytes in both directions, on a libuv loop.
 *
 * These rules hold for every object in runtime/io and runtime/http:
 * - It belongs to its loop's thread. Bytes that are passed in are copied; bytes that are passed to
 *   a callback last until it returns.
 * - Callbacks come from the loop, never from inside a call that the owner makes.
 * - The owner closes it once, at any time, even in a callback. No callback follows, so the owner
 *   may be freed at once. Its memory goes on the loop's next turn. Closing NULL does nothing. */
#pragma once

#include <sys/uio.h>
#include <uv.h>

#include "runtime/base/error.h"

struct stream;

struct stream_events {
    void (*data)(void *user, const char *bytes, size_t length);
    /* The peer has sent all that it will. Writing still works. */
    void (*end)(void *user);
    /* Optional. What was queued has all been written. */
    void (*drained)(void *user);
    /* Nothing more can be read or written; the owner should close it. It may follow `end`. */
    void (*failed)(void *user, const struct berth_error *err);
};

/* Takes `fd`: a socket, a terminal or one end of a pipe, which it makes non-blocking. Returns NULL,
 * with `fd` closed, for what cannot be polled, such as a regular file. Writing to a socket never
 * raises SIGPIPE; a program that writes to pipes ignores that signal. */
struct stream *stream_open(uv_loop_t *loop, int fd);
/* Closes at once, and drops what is queued. To keep that, first wait for `drained`. */
void stream_close(struct stream *stream);

/* Sets or replaces the callbacks, and starts or resumes reading. `events` must outlast its use. */
void stream_start(struct stream *stream, const struct stream_events *events, void *user);
/* Pauses it and forgets the callbacks, so that it can pass to a new owner. */
void stream_release(struct stream *stream);
/* No `data` or `end` comes while it is paused; `failed` waits behind what is still to be read. */
void stream_pause(struct stream *stream);
void stream_resume(struct stream *stream);
/* Puts bytes back, to be the next that `data` delivers. */
void stream_unread(struct stream *stream, const char *bytes, size_t length);

/* Each writes what the kernel takes now, in one call, and queues the rest. The writer keeps the
 * queue bounded: while the stream is full, it holds its source until `drained`. */
void stream_write(struct stream *stream, const void *bytes, size_t length);
void stream_write_parts(struct stream *stream, const struct iovec *parts, size_t count);
size_t stream_queued(const struct stream *stream);
bool stream_is_full(const struct stream *stream);
/* Half-closes after what is queued. Reading goes on; later writes are dropped. */
void stream_end(struct stream *stream);
