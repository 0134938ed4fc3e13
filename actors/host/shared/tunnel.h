/* One end of a tunnel (proto/tunnel/frame.h), which trusts the other in nothing. Each of its
 * streams is joined to a local one. See runtime/io/stream.h for the rules. */
#pragma once

#include "proto/tunnel/frame.h"
#include "runtime/base/json.h"
#include "runtime/io/stream.h"

struct tunnel;

struct tunnel_events {
    /* Set at the host's end alone. Returns a descriptor that leads to `target`, or -1. */
    int (*opened)(void *user, uint32_t target);
    void (*note)(void *user, const json_t *note);
    /* It is over, or has been silent for too long, and the owner should close it. */
    void (*ended)(void *user, const char *why);
};

/* Takes `stream`, which has been upgraded to a WebSocket. */
struct tunnel *tunnel_start(uv_loop_t *loop, struct stream *stream,
                            const struct tunnel_events *events, void *user);
/* Closes every local stream too. */
void tunnel_close(struct tunnel *tunnel);

/* For the service's end. Takes `fd`, and joins it to `target`. */
void tunnel_open(struct tunnel *tunnel, uint32_t target, int fd);
/* Takes `note`. */
void tunnel_tell(struct tunnel *tunnel, json_t *note);
