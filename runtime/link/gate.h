/* Where connections come from: nng's listener or dialer, for a link's URL and certificates. */
#pragma once

#include <nng/nng.h>

#include "runtime/link/link.h"

struct gate;

/* These two may block. `port` may be NULL. */
struct gate *link_gate_listen(const struct link_options *options, uint16_t *port,
                              struct berth_error *err);
struct gate *link_gate_dial(const struct link_options *options, struct berth_error *err);
bool link_gate_is_tls(const struct gate *gate);

/* Either the callee owns `stream`, or `problem` says why there is none. */
typedef void link_gate_fn(void *user, nng_stream *stream, const char *problem);

/* From here on it follows the rules of runtime/io/stream.h. */
void link_gate_attach(struct gate *gate, uv_loop_t *loop, link_gate_fn *done, void *user);
/* Accepts or dials one connection. Not again until `done`. */
void link_gate_next(struct gate *gate);
void link_gate_close(struct gate *gate);
