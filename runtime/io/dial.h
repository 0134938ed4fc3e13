/* Connects without blocking. See stream.h for the rules. */
#pragma once

#include "runtime/io/socket.h"
#include "runtime/io/tls.h"

struct dial;

/* Called once, and the dial is then gone. Either the callee owns `stream`, which is not yet
 * started, or `err` says why not, as Unreachable. */
typedef void dial_done(void *user, struct stream *stream, const struct berth_error *err);

/* Tries each of the host's addresses in turn, for up to 30 s in all. `tls` is needed for an https
 * endpoint, and must outlast the dial; a handshake that fails shows later, as the stream's. */
struct dial *dial_start(uv_loop_t *loop, const struct endpoint *endpoint, const struct tls *tls,
                        dial_done *done, void *user);
void dial_cancel(struct dial *dial);
