#include "tools/codegen/init/port.h"

#include <stdlib.h>

#include "proto/channel/channel.h"
#include "runtime/io/handle.h"
#include "runtime/io/listener.h"
#include "runtime/io/splice.h"

enum {
    /* The next try comes after this fraction of the time so far, so readiness is noticed within a
     * tenth of the server's own start, and a slow server is not pestered. */
    PROBE_FRACTION = 10,
    PROBE_LONGEST_MS = 100,
};

static const char *const hosts[] = {"127.0.0.1", "::1"};

struct attempt {
    uv_loop_t *loop;
    uint16_t number;
    size_t tried;
    dial_done *done;
    void *user;
};

static dial_done on_dialled;

static void dial_next_host(struct attempt *attempt)
{
    struct endpoint endpoint = {.host = (char *)hosts[attempt->tried++], .port = attempt->number};
    dial_start(attempt->loop, &endpoint, NULL, on_dialled, attempt);
}

static void on_dialled(void *user, struct stream *stream, UNUSED const struct berth_error *err)
{
    struct attempt *attempt = user;
    if (stream == NULL && attempt->tried < COUNT(hosts)) {
        dial_next_host(attempt);
        return;
    }
    AUTO(berth_error_clear) struct berth_error closed = {0};
    if (stream == NULL)
        berth_fail(&closed, BERTH_REASON_PORT_CLOSED,
                   "nothing in the sandbox answers on port %u of 127.0.0.1 or ::1",
                   attempt->number);
    attempt->done(attempt->user, stream, stream == NULL ? &closed : NULL);
    free(attempt);
}

void port_connect(uv_loop_t *loop, uint16_t number, dial_done *done, void *user)
{
    struct attempt *attempt = mem_zalloc(sizeof *attempt);
    *attempt = (struct attempt){.loop = loop, .number = number, .done = done, .user = user};
    dial_next_host(attempt);
}

struct relay {
    uv_loop_t *loop;
    uint16_t number;
};

static void on_relay_connected(void *user, struct stream *inside,
                               UNUSED const struct berth_error *err)
{
    struct stream *outside = user;
    if (inside != NULL)
        splice_start(outside, inside, NULL, NULL);
    else
        stream_close(outside);
}

static void on_relay_accepted(void *user, int fd)
{
    const struct relay *relay = user;
    struct stream *outside = stream_open(relay->loop, fd);
    if (outside != NULL)
        port_connect(relay->loop, relay->number, on_relay_connected, outside);
}

int port_relay(uv_loop_t *loop, int fd, uint16_t number, struct berth_error *err)
{
    struct relay *relay = mem_zalloc(sizeof *relay);
    *relay = (struct relay){.loop = loop, .number = number};
    if (listener_start(loop, fd, on_relay_accepted, relay) != NULL)
        return 0;
    free(relay);
    return berth_fail(err, BERTH_REASON_INTERNAL, "cannot listen for port %u", number);
}

struct probe {
    uv_timer_t timer;
    uint16_t number;
    uint64_t began_ms;
    void (*answered)(void *user);
    void *user;
};

static dial_done on_probed;

static void probe_now(uv_timer_t *timer)
{
    struct probe *probe = timer->data;
    port_connect(timer->loop, probe->number, on_probed, probe);
}

static void on_probed(void *user, struct stream *stream, UNUSED const struct berth_error *err)
{
    struct probe *probe = user;
    if (stream == NULL) {
        uint64_t delay = 1 + (uv_now(probe->timer.loop) - probe->began_ms) / PROBE_FRACTION;
        uv_timer_start(&probe->timer, probe_now,
                       delay < PROBE_LONGEST_MS ? delay : PROBE_LONGEST_MS, 0);
        return;
    }
    stream_close(stream);
    handle_close(&probe->timer, probe);
    probe->answered(probe->user);
}

void port_await(uv_loop_t *loop, uint16_t number, void (*answered)(void *user), void *user)
{
    struct probe *probe = mem_zalloc(sizeof *probe);
    *probe = (struct probe){
        .number = number, .began_ms = uv_now(loop), .answered = answered, .user = user};
    uv_timer_init(loop, &probe->timer);
    probe->timer.data = probe;
    probe_now(&probe->timer);
}
