/* Where one of a command's outputs goes: this process's stdout or stderr. */
#pragma once

#include "runtime/io/stream.h"

struct sink_events {
    void (*drained)(void *user);
    /* Writing to `fd` failed with the errno `cause`. What follows is dropped. */
    void (*broken)(void *user, int fd, int cause);
    /* After sink_end, everything is written, and the sink is idle again. */
    void (*flushed)(void *user);
};

/* Its owner sets all but `stream`. It costs nothing until the first write. */
struct sink {
    uv_loop_t *loop;
    int fd;
    const struct sink_events *events;
    void *user;
    struct stream *stream; /* NULL while it is idle. */
};

int sink_write(struct sink *sink, const char *bytes, size_t length, struct berth_error *err);
bool sink_is_full(const struct sink *sink);
bool sink_is_idle(const struct sink *sink);
void sink_end(struct sink *sink);
void sink_close(struct sink *sink);
