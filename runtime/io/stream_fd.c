/* A stream over a descriptor. */
#include "runtime/io/stream_backend.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/fd.h"

enum {
    READ_SIZE = 64 << 10
};

struct fd_stream {
    struct stream stream;
    uv_poll_t poll;
    int fd;
    int polled; /* The events that `poll` waits for. */
    struct buf queue;
    size_t sent; /* Of `queue`. */
    /* Reported only once what the peer sent has been read: it may say why it hung up. */
    int write_errno;
    bool not_socket, write_only;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static size_t fd_queued(const struct stream *stream)
{
    const struct fd_stream *self = (const struct fd_stream *)stream;
    return self->queue.length - self->sent;
}

static void poll_for(struct fd_stream *self, int events)
{
    if (self->fd >= 0 && events != self->polled)
        uv_poll_start(&self->poll, events, on_poll);
    self->polled = events;
}

/* Most pauses end before more input comes, and each change costs system calls. So a paused stream
 * is polled until some does, though that alone keeps no loop running. */
static void fd_pace(struct stream *stream)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    bool reading = !stream->paused && !stream->input_over;
    bool writing = fd_queued(stream) > 0 || (reading && self->write_errno != 0);
    bool listening = reading || (!stream->input_over && (self->polled & UV_READABLE) != 0);
    poll_for(self, (listening ? UV_READABLE : 0) | (writing ? UV_WRITABLE : 0));
    if (reading || writing)
        uv_ref((uv_handle_t *)&self->poll);
    else
        uv_unref((uv_handle_t *)&self->poll);
}

static void drop_queue(struct fd_stream *self)
{
    buf_free(&self->queue);
    self->sent = 0;
}

static void fd_stream_close(struct stream *stream)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    drop_queue(self);
    if (self->fd >= 0)
        stream_close_handle((uv_handle_t *)&self->poll);
    fd_close(&self->fd);
}

static void fail(struct fd_stream *self, int cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    errno = cause;
    berth_fail_errno(&err, BERTH_REASON_GONE, "the connection was lost");
    drop_queue(self);
    stream_report_failure(&self->stream, &err);
}

/* Returns how much the kernel took. */
static size_t write_now(struct fd_stream *self, const struct iovec *parts, size_t count)
{
    ssize_t written = -1;
    if (!self->not_socket) {
        const struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
        written = sendmsg(self->fd, &message, MSG_NOSIGNAL);
        self->not_socket = written < 0 && errno == ENOTSOCK;
    }
    if (self->not_socket)
        written = writev(self->fd, parts, (int)count);
    if (written >= 0)
        return (size_t)written;

    if (errno != EAGAIN && errno != EINTR) {
        self->write_errno = errno;
        self->stream.output_over = true;
        drop_queue(self);
        if (self->stream.input_over)
            fail(self, self->write_errno);
    }
    return 0;
}

static void fd_write(struct stream *stream, const struct iovec *parts, size_t count)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    size_t taken = fd_queued(stream) == 0 ? write_now(self, parts, count) : 0;
    for (size_t i = 0; i < count && self->write_errno == 0; i++) {
        size_t skipped = taken < parts[i].iov_len ? taken : parts[i].iov_len;
        taken -= skipped;
        if (skipped < parts[i].iov_len)
            buf_add(&self->queue, (char *)parts[i].iov_base + skipped, parts[i].iov_len - skipped);
    }
    fd_pace(stream);
}

static void fd_end(struct stream *stream)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    if (fd_queued(stream) > 0)
        return;
    if (self->write_only)
        fd_stream_close(stream);
    else
        shutdown(self->fd, SHUT_WR);
}

static void on_writable(struct fd_stream *self)
{
    struct stream *stream = &self->stream;
    const struct iovec rest = {self->queue.data + self->sent, fd_queued(stream)};
    size_t written = write_now(self, &rest, 1);
    if (self->write_errno != 0) {
        /* The failure waits for the reader, which may in turn be waiting for this writer. */
        if (stream->paused && !stream->input_over)
            stream_report_drained(stream);
        return;
    }
    self->sent += written;
    if (fd_queued(stream) == 0) {
        drop_queue(self);
        if (stream->output_over)
            fd_end(stream);
        stream_report_drained(stream);
    } else if (self->sent > fd_queued(stream)) {
        buf_consume(&self->queue, self->sent);
        self->sent = 0;
    }
}

static void on_readable(struct fd_stream *self)
{
    char bytes[READ_SIZE];
    ssize_t got = read(self->fd, bytes, sizeof bytes);
    if (got > 0) {
        stream_report_data(&self->stream, bytes, (size_t)got);
        return;
    }
    if (got == 0)
        stream_report_end(&self->stream);
    else if (errno != EAGAIN && errno != EINTR)
        fail(self, errno);
    if (!self->stream.closed && self->write_errno != 0)
        fail(self, self->write_errno);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct fd_stream *self = poll->data;
    struct stream *stream = &self->stream;
    if (status < 0) {
        /* libuv has stopped polling. Reading or writing will tell what is wrong. */
        self->polled = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    if ((events & UV_READABLE) != 0 && stream->paused)
        poll_for(self, self->polled & ~UV_READABLE);
    if ((events & UV_WRITABLE) != 0 && fd_queued(stream) > 0)
        on_writable(self);
    bool readable = (events & UV_READABLE) != 0 || self->write_errno != 0;
    if (readable && !stream->closed && !stream->paused && !stream->input_over)
        on_readable(self);
    fd_pace(stream);
}

static const struct stream_backend fd_backend = {
    .write = fd_write,
    .queued = fd_queued,
    .end = fd_end,
    .pace = fd_pace,
    .close = fd_stream_close,
};

struct stream *stream_open(uv_loop_t *loop, int fd)
{
    struct fd_stream *self = mem_zalloc(sizeof *self);
    if (uv_poll_init(loop, &self->poll, fd) < 0) {
        fd_close(&fd);
        free(self);
        return NULL;
    }
    stream_init(&self->stream, &fd_backend, loop);
    stream_add_handle(&self->stream, (uv_handle_t *)&self->poll);
    self->fd = fd;
    self->write_only = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
    self->stream.input_over = self->write_only;
    return &self->stream;
}
