/* This process's standard descriptors, as streams.
 *
 * They are shared with other processes, which would break if they became non-blocking, and they may
 * be files, which cannot be polled. So a thread copies between each and a private socket. */
#pragma once

#include "runtime/io/stream.h"

/* What is read from stdin. Input that cannot be read counts as ended. */
struct stream *pump_input(uv_loop_t *loop, struct berth_error *err);

/* What is written to this goes to `fd`. If that fails, the stream delivers the errno, as one byte,
 * and drops the rest. After stream_end, it ends when everything has been written. */
struct stream *pump_output(uv_loop_t *loop, int fd, struct berth_error *err);
