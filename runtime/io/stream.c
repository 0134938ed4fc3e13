/* What all streams share: the order of events, pausing, and closing. */
#include "runtime/io/stream_backend.h"

#include <stdlib.h>

enum {
    FULL_BYTES = 256 << 10
};

void stream_init(struct stream *stream, const struct stream_backend *backend, uv_loop_t *loop)
{
    *stream = (struct stream){.backend = backend, .paused = true};
    uv_timer_init(loop, &stream->wake);
    stream_add_handle(stream, (uv_handle_t *)&stream->wake);
}

void stream_add_handle(struct stream *stream, uv_handle_t *handle)
{
    handle->data = stream;
    stream->handles++;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct stream *stream = handle->data;
    if (--stream->handles > 0)
        return;
    buf_free(&stream->held);
    berth_error_clear(&stream->failure);
    free(stream);
}

void stream_close_handle(uv_handle_t *handle)
{
    uv_close(handle, on_handle_closed);
}

void stream_close(struct stream *stream)
{
    if (stream == NULL)
        return;
    stream->closed = true;
    stream->backend->close(stream);
    stream_close_handle((uv_handle_t *)&stream->wake);
}

/* Returns false when nothing more can be delivered now. */
static bool deliver_next(struct stream *stream)
{
    bool input_due = stream->held.length > 0 || stream->end_due;
    if (stream->closed || stream->events == NULL || (stream->paused && input_due))
        return false;

    if (stream->held.length > 0) {
        AUTO(buf_free) struct buf held = stream->held;
        stream->held = (struct buf){0};
        stream->events->data(stream->user, held.data, held.length);
        return true;
    }
    if (stream->end_due) {
        stream->end_due = false;
        stream->events->end(stream->user);
        return true;
    }
    if (stream->failure_due) {
        stream->failure_due = false;
        stream->events->failed(stream->user, &stream->failure);
    }
    return false;
}

static void on_wake(uv_timer_t *timer)
{
    while (deliver_next(timer->data))
        continue;
}

static void wake_if_due(struct stream *stream)
{
    if (stream->held.length > 0 || stream->end_due || stream->failure_due)
        uv_timer_start(&stream->wake, on_wake, 0, 0);
}

void stream_report_data(struct stream *stream, const char *bytes, size_t length)
{
    if (stream->paused || stream->held.length > 0)
        buf_add(&stream->held, bytes, length);
    else
        stream->events->data(stream->user, bytes, length);
}

void stream_report_end(struct stream *stream)
{
    stream->input_over = true;
    stream->end_due = true;
    on_wake(&stream->wake);
}

void stream_report_drained(struct stream *stream)
{
    if (stream->events != NULL && stream->events->drained != NULL)
        stream->events->drained(stream->user);
}

void stream_report_failure(struct stream *stream, const struct berth_error *err)
{
    if (stream->failure.reason != NULL)
        return;
    berth_fail_copy(&stream->failure, err);
    stream->input_over = true;
    stream->output_over = true;
    stream->failure_due = true;
    wake_if_due(stream);
}

void stream_start(struct stream *stream, const struct stream_events *events, void *user)
{
    stream->events = events;
    stream->user = user;
    stream_resume(stream);
}

void stream_release(struct stream *stream)
{
    stream->events = NULL;
    stream_pause(stream);
}

void stream_pause(struct stream *stream)
{
    stream->paused = true;
    stream->backend->pace(stream);
}

void stream_resume(struct stream *stream)
{
    stream->paused = false;
    stream->backend->pace(stream);
    wake_if_due(stream);
}

void stream_unread(struct stream *stream, const char *bytes, size_t length)
{
    AUTO(buf_free) struct buf later = stream->held;
    stream->held = (struct buf){0};
    buf_add(&stream->held, bytes, length);
    buf_add(&stream->held, later.data, later.length);
    wake_if_due(stream);
}

void stream_write(struct stream *stream, const void *bytes, size_t length)
{
    stream_write_parts(stream, &(struct iovec){(void *)bytes, length}, 1);
}

void stream_write_parts(struct stream *stream, const struct iovec *parts, size_t count)
{
    if (!stream->output_over)
        stream->backend->write(stream, parts, count);
}

size_t stream_queued(const struct stream *stream)
{
    return stream->backend->queued(stream);
}

bool stream_is_full(const struct stream *stream)
{
    return stream_queued(stream) >= FULL_BYTES;
}

void stream_end(struct stream *stream)
{
    if (stream->output_over)
        return;
    stream->output_over = true;
    stream->backend->end(stream);
}
