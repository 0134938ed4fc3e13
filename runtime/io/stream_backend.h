/* What a kind of stream provides, and how it reports to its owner. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/io/stream.h"

struct stream_backend {
    void (*write)(struct stream *stream, const struct iovec *parts, size_t count);
    size_t (*queued)(const struct stream *stream);
    void (*end)(struct stream *stream);
    void (*pace)(struct stream *stream); /* `paused` has changed. */
    void (*close)(struct stream *stream);
};

/* The first member of a backend's allocation, which is freed when its last handle has closed. */
struct stream {
    const struct stream_backend *backend;
    const struct stream_events *events;
    void *user;
    uv_timer_t wake; /* Delivers what is due from the loop, not from the owner's call. */
    unsigned handles;
    struct buf held; /* Read, but not yet delivered. */
    struct berth_error failure;
    bool paused, closed;
    bool input_over, output_over;
    bool end_due, failure_due;
};

/* It begins paused. */
void stream_init(struct stream *stream, const struct stream_backend *backend, uv_loop_t *loop);
/* A backend's own handle keeps the memory until it is closed by stream_close_handle. */
void stream_add_handle(struct stream *stream, uv_handle_t *handle);
void stream_close_handle(uv_handle_t *handle);

/* These call the owner, so only the loop's callbacks call them, and check `closed` afterwards. */
void stream_report_data(struct stream *stream, const char *bytes, size_t length);
void stream_report_end(struct stream *stream);
void stream_report_drained(struct stream *stream);
/* Ends both directions. The owner hears of the first failure, on the loop's next turn. */
void stream_report_failure(struct stream *stream, const struct berth_error *err);
