/* A libuv loop for tests of streams and HTTP, and a peer that records what a stream tells it. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/io/stream.h"
#include "tests/support/test.h"

/* Runs the loop until `condition` holds, and fails the test if that takes a minute. */
#define run_until(loop, condition)                                                                 \
    do {                                                                                           \
        uint64_t run_began = uv_hrtime();                                                          \
        while (!(condition))                                                                       \
            loop_turn(loop, run_began, #condition);                                                \
    } while (0)
void loop_turn(uv_loop_t *loop, uint64_t began, const char *awaited);

/* Runs the loop until all that is ready has been done. */
void loop_settle(uv_loop_t *loop);
/* Fails the test if anything on the loop is still open. */
void loop_finish(uv_loop_t *loop);

struct peer {
    struct stream *stream;
    struct buf got;
    bool ended, drained;
    struct berth_error failure;
};

/* Takes the stream, and starts it. */
void peer_start(struct peer *peer, struct stream *stream);
void peer_say(struct peer *peer, const char *text);
bool peer_heard(const struct peer *peer, const char *text);
void peer_close(struct peer *peer);

/* Two streams that are connected to each other. */
void stream_pair(uv_loop_t *loop, struct stream **a, struct stream **b);
