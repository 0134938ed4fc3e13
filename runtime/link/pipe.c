#include "runtime/link/pipe.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "runtime/io/handle.h"
#include "runtime/link/bridge.h"

enum {
    READ_SIZE = 64 * 1024,
    LINGER_MS = 1000,
};

struct pipe {
    struct bridge bridge;
    nng_stream *stream;
    const struct pipe_events *events;
    void *user;
    bool reading;
    struct buf writing;
    size_t written;
    uv_timer_t *linger; /* With `last`, once its owner has left it. */
    struct buf last;
    char input[READ_SIZE];
};

static void fail(const struct pipe *pipe, int status)
{
    const char *problem = nng_strerror(status);
    if (status == NNG_ECRYPTO || status == NNG_EPEERAUTH)
        problem = "TLS failed; each side needs a current certificate from an authority that the "
                  "other trusts, and the listener's must have the name that is dialed";
    else if (status == NNG_ECONNSHUT || status == NNG_ECONNRESET || status == NNG_ECLOSED ||
             status == NNG_ECONNREFUSED || status == NNG_ECANCELED) /* By transport and timing. */
        problem = "the peer hung up";
    pipe->events->failed(pipe->user, problem);
}

void pipe_read(struct pipe *pipe)
{
    if (pipe->reading)
        return;
    pipe->reading = true;
    nng_aio_set_iov(pipe->bridge.in.aio, 1, &(nng_iov){pipe->input, sizeof pipe->input});
    nng_stream_recv(pipe->stream, pipe->bridge.in.aio);

    /* nng never ends a read on a TLS stream that was lost while nothing was being read. Such a
     * stream has no peer, and closing it does end the read. */
    nng_sockaddr peer;
    if (nng_stream_get_addr(pipe->stream, NNG_OPT_REMADDR, &peer) != 0)
        nng_stream_close(pipe->stream);
}

static void on_read(struct bridge *bridge)
{
    struct pipe *pipe = CONTAINER_OF(bridge, struct pipe, bridge);
    int status = nng_aio_result(bridge->in.aio);
    size_t length = nng_aio_count(bridge->in.aio);
    pipe->reading = false;
    if (status != 0 || length == 0)
        fail(pipe, status != 0 ? status : NNG_ECONNSHUT);
    else
        pipe->events->read(pipe->user, pipe->input, length);
}

static void write_more(struct pipe *pipe)
{
    const nng_iov rest = {pipe->writing.data + pipe->written, pipe->writing.length - pipe->written};
    nng_aio_set_iov(pipe->bridge.out.aio, 1, &rest);
    nng_stream_send(pipe->stream, pipe->bridge.out.aio);
}

bool pipe_write(struct pipe *pipe, struct buf *bytes)
{
    if (pipe->writing.length > 0)
        return false;
    if (bytes->length > 0) {
        pipe->writing = *bytes;
        pipe->written = 0;
        *bytes = (struct buf){0};
        write_more(pipe);
    }
    return true;
}

static void on_written(struct bridge *bridge)
{
    struct pipe *pipe = CONTAINER_OF(bridge, struct pipe, bridge);
    int status = nng_aio_result(bridge->out.aio);
    if (status != 0) {
        fail(pipe, status);
        return;
    }
    pipe->written += nng_aio_count(bridge->out.aio);
    if (pipe->written < pipe->writing.length) {
        write_more(pipe);
        return;
    }
    buf_free(&pipe->writing);
    pipe->events->written(pipe->user);
}

struct pipe *pipe_open(uv_loop_t *loop, nng_stream *stream, const struct pipe_events *events,
                       void *user)
{
    struct pipe *pipe = mem_array(1, sizeof *pipe);
    pipe->stream = stream;
    pipe->events = events;
    pipe->user = user;
    bridge_open(&pipe->bridge, loop, on_read, on_written);
    return pipe;
}

char *pipe_peer(const struct pipe *pipe)
{
    uint64_t pid;
    if (nng_stream_get_uint64(pipe->stream, NNG_OPT_IPC_PEER_PID, &pid) == 0)
        return mem_format("process %" PRIu64, pid);

    nng_sockaddr address;
    char host[INET6_ADDRSTRLEN];
    if (nng_stream_get_addr(pipe->stream, NNG_OPT_REMADDR, &address) != 0)
        return mem_strdup("a peer that has left");
    if (address.s_family == NNG_AF_INET6)
        return mem_strdup(inet_ntop(AF_INET6, address.s_in6.sa_addr, host, sizeof host));
    return mem_strdup(inet_ntop(AF_INET, &address.s_in.sa_addr, host, sizeof host));
}

static void release(struct bridge *bridge)
{
    struct pipe *pipe = CONTAINER_OF(bridge, struct pipe, bridge);
    nng_stream_free(pipe->stream);
    buf_free(&pipe->writing);
    buf_free(&pipe->last);
}

void pipe_close(struct pipe *pipe)
{
    if (pipe == NULL)
        return;
    if (pipe->linger != NULL)
        handle_close(pipe->linger, pipe->linger);
    nng_stream_close(pipe->stream);
    bridge_close(&pipe->bridge, release);
}

static void linger_read(void *pipe, const char *bytes UNUSED, size_t length UNUSED)
{
    pipe_read(pipe);
}

static void linger_written(void *user)
{
    struct pipe *pipe = user;
    pipe_write(pipe, &pipe->last);
}

static void linger_failed(void *pipe, const char *problem UNUSED)
{
    pipe_close(pipe);
}

static void linger_over(uv_timer_t *linger)
{
    pipe_close(linger->data);
}

void pipe_close_after(struct pipe *pipe, struct buf *last)
{
    static const struct pipe_events lingering = {linger_read, linger_written, linger_failed};
    pipe->events = &lingering;
    pipe->user = pipe;
    pipe->last = *last;
    *last = (struct buf){0};

    pipe->linger = mem_zalloc(sizeof *pipe->linger);
    uv_timer_init(pipe->bridge.wake.loop, pipe->linger);
    pipe->linger->data = pipe;
    uv_timer_start(pipe->linger, linger_over, LINGER_MS, 0);
    pipe_write(pipe, &pipe->last);
    pipe_read(pipe);
}
