#include "runtime/io/dial.h"

#include <errno.h>

#include "runtime/base/fd.h"
#include "runtime/io/handle.h"
#include "runtime/io/tcp.h"

enum {
    DIAL_TIMEOUT_MS = 30000,
    BACKLOG_RETRY_MS = 10,
};

/* A look-up cannot be interrupted, so it may outlive its dial. */
struct lookup {
    uv_work_t work;
    struct dial *dial; /* NULL once that is gone. */
    struct endpoint endpoint;
    struct addrinfo *addresses;
    int status;
};

struct dial {
    uv_timer_t timer;
    struct endpoint endpoint;
    const struct tls *tls;
    dial_done *done;
    void *user;
    uint64_t deadline_ms;
    struct lookup *lookup;
    struct addrinfo *addresses, *next;
    int fd;          /* The attempt in progress... */
    uv_poll_t *poll; /* ...and what waits for it. */
    struct berth_error err;
};

/* Returns the attempt's descriptor, or -1. */
static int stop_attempt(struct dial *dial)
{
    if (dial->poll != NULL)
        handle_close(dial->poll, dial->poll);
    dial->poll = NULL;
    return fd_take(&dial->fd);
}

void dial_cancel(struct dial *dial)
{
    if (dial == NULL)
        return;
    int fd = stop_attempt(dial);
    fd_close(&fd);
    if (dial->lookup != NULL) {
        dial->lookup->dial = NULL;
        uv_cancel((uv_req_t *)&dial->lookup->work);
    }
    if (dial->addresses != NULL)
        freeaddrinfo(dial->addresses);
    endpoint_free(&dial->endpoint);
    berth_error_clear(&dial->err);
    handle_close(&dial->timer, dial);
}

static void note_failure(struct dial *dial, const char *why)
{
    AUTO(mem_free) char *name = endpoint_format(&dial->endpoint);
    berth_fail(&dial->err, BERTH_REASON_UNREACHABLE, "connect to %s: %s", name, why);
}

static void give_up(struct dial *dial)
{
    AUTO(berth_error_clear) struct berth_error err = dial->err;
    dial->err = (struct berth_error){0};
    dial_cancel(dial);
    dial->done(dial->user, NULL, &err);
}

static void succeed(struct dial *dial, int fd)
{
    struct stream *stream = stream_open(dial->timer.loop, fd);
    if (stream == NULL) {
        note_failure(dial, "the socket cannot be polled");
        give_up(dial);
        return;
    }
    if (dial->endpoint.tls)
        stream = dial->tls->wrap(dial->tls, stream, dial->endpoint.host);
    dial_cancel(dial);
    dial->done(dial->user, stream, NULL);
}

static void try_next_address(struct dial *dial);

static void on_attempt_over(uv_poll_t *poll, int status UNUSED, int events UNUSED)
{
    struct dial *dial = poll->data;
    AUTO(fd_close) int fd = stop_attempt(dial);
    int cause = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) < 0)
        cause = errno;
    if (cause == 0) {
        succeed(dial, fd_take(&fd));
        return;
    }
    note_failure(dial, uv_strerror(-cause));
    try_next_address(dial);
}

/* Returns 0, or libuv's code for an error. */
static int start_attempt(struct dial *dial, const struct addrinfo *address)
{
    AUTO(fd_close) int fd = tcp_socket(address, SOCK_NONBLOCK);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        return -errno;
    AUTO(mem_free) uv_poll_t *poll = mem_zalloc(sizeof *poll);
    int status = uv_poll_init(dial->timer.loop, poll, fd);
    if (status < 0)
        return status;
    poll->data = dial;
    dial->fd = fd_take(&fd);
    dial->poll = mem_take(&poll);
    return uv_poll_start(dial->poll, UV_WRITABLE, on_attempt_over);
}

static void try_next_address(struct dial *dial)
{
    while (dial->next != NULL) {
        int status = start_attempt(dial, dial->next);
        dial->next = dial->next->ai_next;
        if (status == 0)
            return;
        note_failure(dial, uv_strerror(status));
    }
    give_up(dial);
}

static void look_up(uv_work_t *work)
{
    struct lookup *lookup = CONTAINER_OF(work, struct lookup, work);
    lookup->status = tcp_resolve(&lookup->endpoint, 0, &lookup->addresses);
}

static void on_looked_up(uv_work_t *work, int status UNUSED)
{
    AUTO(mem_free) struct lookup *lookup = CONTAINER_OF(work, struct lookup, work);
    struct dial *dial = lookup->dial;
    endpoint_free(&lookup->endpoint);
    if (dial == NULL) {
        if (lookup->addresses != NULL)
            freeaddrinfo(lookup->addresses);
        return;
    }
    dial->lookup = NULL;
    dial->addresses = dial->next = lookup->addresses;
    if (lookup->status != 0)
        note_failure(dial, gai_strerror(lookup->status));
    try_next_address(dial);
}

static void on_timeout(uv_timer_t *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, timer);
    note_failure(dial, uv_strerror(UV_ETIMEDOUT));
    give_up(dial);
}

static void dial_tcp(uv_timer_t *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, timer);
    if (dial->endpoint.tls && dial->tls == NULL) {
        note_failure(dial, "TLS is not set up here");
        give_up(dial);
        return;
    }
    uv_timer_start(timer, on_timeout, DIAL_TIMEOUT_MS, 0);
    if (tcp_resolve(&dial->endpoint, AI_NUMERICHOST, &dial->addresses) == 0) {
        dial->next = dial->addresses;
        try_next_address(dial);
        return;
    }
    dial->lookup = mem_zalloc(sizeof *dial->lookup);
    *dial->lookup = (struct lookup){.dial = dial, .endpoint = endpoint_copy(&dial->endpoint)};
    uv_queue_work(timer->loop, &dial->lookup->work, look_up, on_looked_up);
}

/* A Unix socket connects at once or not at all: there is no waiting for room in its backlog. */
static void dial_unix(uv_timer_t *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, timer);
    int fd = socket_try_unix(dial->endpoint.socket_path, &dial->err);
    if (fd >= 0)
        succeed(dial, fd);
    else if (errno == EAGAIN && uv_now(timer->loop) < dial->deadline_ms)
        uv_timer_start(timer, dial_unix, BACKLOG_RETRY_MS, 0);
    else
        give_up(dial);
}

struct dial *dial_start(uv_loop_t *loop, const struct endpoint *endpoint, const struct tls *tls,
                        dial_done *done, void *user)
{
    struct dial *dial = mem_zalloc(sizeof *dial);
    *dial = (struct dial){
        .endpoint = endpoint_copy(endpoint),
        .tls = tls,
        .done = done,
        .user = user,
        .deadline_ms = uv_now(loop) + DIAL_TIMEOUT_MS,
        .fd = -1,
    };
    uv_timer_init(loop, &dial->timer);
    uv_timer_start(&dial->timer, endpoint->socket_path != NULL ? dial_unix : dial_tcp, 0, 0);
    return dial;
}
