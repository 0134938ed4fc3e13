/* Brings the ends of nng's operations from its threads to a libuv loop.
 *
 * Links use nng's streams rather than its sockets. A socket would hide why a connection ended,
 * could neither hold back nor limit one peer alone, and may deadlock in nng_close. */
#pragma once

#include <nng/nng.h>
#include <stdatomic.h>
#include <uv.h>

struct bridge;
typedef void bridge_fn(struct bridge *bridge);

/* One operation at a time, which its owner starts on `aio`. */
struct bridge_lane {
    nng_aio *aio;
    bridge_fn *done;
    struct bridge *bridge;
    atomic_bool over; /* Set by nng's thread, with release; taken by the loop's, with acquire. */
};

/* Embedded, zeroed, at the start of its owner's allocation. */
struct bridge {
    struct bridge_lane in, out;
    uv_async_t wake;
    uv_work_t closing;
    bridge_fn *release;
    bool closed;
};

/* `out_done` may be NULL. */
void bridge_open(struct bridge *bridge, uv_loop_t *loop, bridge_fn *in_done, bridge_fn *out_done);
/* Call it after closing the nng object, which ends its operations. No `done` follows. Whatever may
 * wait happens in the work pool, `release` included; then the owner's allocation is freed. */
void bridge_close(struct bridge *bridge, bridge_fn *release);
