#include "tools/berth/channel/sink.h"

#include <errno.h>

#include "tools/berth/channel/pump.h"

static void on_cause(void *user, const char *bytes, UNUSED size_t length)
{
    const struct sink *sink = user;
    int cause = (unsigned char)bytes[0];
    if (cause != EBADF) /* Whoever closes a descriptor does not want what goes there. */
        sink->events->broken(sink->user, sink->fd, cause);
}

static void on_drained(void *user)
{
    const struct sink *sink = user;
    sink->events->drained(sink->user);
}

static void on_end(void *user)
{
    struct sink *sink = user;
    sink_close(sink);
    sink->events->flushed(sink->user);
}

static void on_failed(void *user, UNUSED const struct berth_error *err)
{
    const struct sink *sink = user;
    sink->events->broken(sink->user, sink->fd, ECONNRESET);
    on_end(user);
}

int sink_write(struct sink *sink, const char *bytes, size_t length, struct berth_error *err)
{
    static const struct stream_events events = {
        .data = on_cause,
        .end = on_end,
        .drained = on_drained,
        .failed = on_failed,
    };
    if (sink_is_idle(sink)) {
        sink->stream = pump_output(sink->loop, sink->fd, err);
        if (sink->stream == NULL)
            return -1;
        stream_start(sink->stream, &events, sink);
    }
    stream_write(sink->stream, bytes, length);
    return 0;
}

bool sink_is_full(const struct sink *sink)
{
    return !sink_is_idle(sink) && stream_is_full(sink->stream);
}

bool sink_is_idle(const struct sink *sink)
{
    return sink->stream == NULL;
}

void sink_end(struct sink *sink)
{
    if (!sink_is_idle(sink))
        stream_end(sink->stream);
}

void sink_close(struct sink *sink)
{
    stream_close(mem_take(&sink->stream));
}
