#include "runtime/link/bridge.h"

#include "runtime/base/mem.h"
#include "runtime/io/handle.h"

#ifdef __SANITIZE_THREAD__
/* The system's nng is not instrumented, so the sanitizer misses the atomic counts by which it frees
 * its dialers. This hides reports with a frame inside nng, and no others. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:libnng.so\n";
}
#endif

static void on_over(void *argument)
{
    struct bridge_lane *lane = argument;
    atomic_store_explicit(&lane->over, true, memory_order_release);
    uv_async_send(&lane->bridge->wake);
}

static void report(struct bridge_lane *lane)
{
    if (!lane->bridge->closed && atomic_exchange_explicit(&lane->over, false, memory_order_acquire))
        lane->done(lane->bridge);
}

static void on_wake(uv_async_t *wake)
{
    struct bridge *bridge = CONTAINER_OF(wake, struct bridge, wake);
    report(&bridge->in);
    report(&bridge->out);
}

static void lane_open(struct bridge_lane *lane, struct bridge *bridge, bridge_fn *done)
{
    lane->bridge = bridge;
    lane->done = done;
    if (nng_aio_alloc(&lane->aio, on_over, lane) != 0)
        abort(); /* Out of memory. */
}

void bridge_open(struct bridge *bridge, uv_loop_t *loop, bridge_fn *in_done, bridge_fn *out_done)
{
    uv_async_init(loop, &bridge->wake, on_wake);
    lane_open(&bridge->in, bridge, in_done);
    lane_open(&bridge->out, bridge, out_done);
}

/* It waits rather than cancels: nng may cancel a TLS dial through memory that it has just freed. */
static void drain(uv_work_t *closing)
{
    struct bridge *bridge = CONTAINER_OF(closing, struct bridge, closing);
    nng_aio_wait(bridge->in.aio);
    nng_aio_wait(bridge->out.aio);
    bridge->release(bridge);
    nng_aio_free(bridge->in.aio);
    nng_aio_free(bridge->out.aio);
}

static void on_drained(uv_work_t *closing, int status UNUSED)
{
    struct bridge *bridge = CONTAINER_OF(closing, struct bridge, closing);
    handle_close(&bridge->wake, bridge);
}

void bridge_close(struct bridge *bridge, bridge_fn *release)
{
    bridge->closed = true;
    bridge->release = release;
    uv_queue_work(bridge->wake.loop, &bridge->closing, drain, on_drained);
}
