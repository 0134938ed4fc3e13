#include "tests/support/loop.h"

#include <poll.h>
#include <string.h>

void loop_turn(uv_loop_t *loop, uint64_t began, const char *awaited)
{
    if ((double)(uv_hrtime() - began) > 60e9)
        fail_msg("gave up waiting for %s", awaited);
    poll(&(struct pollfd){.fd = uv_backend_fd(loop), .events = POLLIN}, 1, 1);
    uv_run(loop, UV_RUN_NOWAIT);
}

void loop_settle(uv_loop_t *loop)
{
    for (int i = 0; i < 200; i++)
        uv_run(loop, UV_RUN_NOWAIT);
}

void loop_finish(uv_loop_t *loop)
{
    run_until(loop, !uv_loop_alive(loop));
    assert_int_equal(uv_loop_close(loop), 0);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    buf_add(&((struct peer *)user)->got, bytes, length);
}

static void on_end(void *user)
{
    ((struct peer *)user)->ended = true;
}

static void on_drained(void *user)
{
    ((struct peer *)user)->drained = true;
}

static void on_failed(void *user, const struct berth_error *err)
{
    berth_fail_copy(&((struct peer *)user)->failure, err);
}

void peer_start(struct peer *peer, struct stream *stream)
{
    static const struct stream_events events = {on_data, on_end, on_drained, on_failed};
    assert_non_null(stream);
    *peer = (struct peer){.stream = stream};
    stream_start(stream, &events, peer);
}

void peer_say(struct peer *peer, const char *text)
{
    stream_write(peer->stream, text, strlen(text));
}

bool peer_heard(const struct peer *peer, const char *text)
{
    return strstr(buf_text(&peer->got), text) != NULL;
}

void peer_close(struct peer *peer)
{
    stream_close(mem_take(&peer->stream));
    buf_free(&peer->got);
    berth_error_clear(&peer->failure);
}

void stream_pair(uv_loop_t *loop, struct stream **a, struct stream **b)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds), 0);
    *a = stream_open(loop, fds[0]);
    *b = stream_open(loop, fds[1]);
}
