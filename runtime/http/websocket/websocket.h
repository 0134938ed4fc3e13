/* One end of a WebSocket, on a stream that has been upgraded. See runtime/io/stream.h for the
 * rules. It answers pings, and a peer that breaks the protocol is told why and cut off. */
#pragma once

#include "runtime/http/websocket/frame.h"
#include "runtime/io/stream.h"

#define WEBSOCKET_PROTOCOL "websocket"

struct websocket;

struct websocket_events {
    /* A whole message, text or binary. A NUL follows it. */
    void (*message)(void *user, const char *bytes, size_t length);
    /* Optional. What was queued has all been written. */
    void (*drained)(void *user);
    /* Optional. No message follows, and a close is on its way; the peer may never finish it. */
    void (*closing)(void *user);
    /* It is over, and the owner should close it. */
    void (*ended)(void *user);
};

enum websocket_side {
    WEBSOCKET_SERVER,
    WEBSOCKET_CLIENT
};

/* Takes `stream`, and starts reading messages of up to `limit` bytes. */
struct websocket *websocket_open(struct stream *stream, enum websocket_side side, size_t limit,
                                 const struct websocket_events *events, void *user);
/* Closes at once, and drops what is queued. */
void websocket_close(struct websocket *socket);
/* Says goodbye after what is queued; `ended` follows if the peer answers. `reason` fits a control
 * frame. */
void websocket_finish(struct websocket *socket, enum websocket_code code, const char *reason);

void websocket_set_limit(struct websocket *socket, size_t limit);
/* No message comes while it is paused. */
void websocket_pause(struct websocket *socket);
void websocket_resume(struct websocket *socket);

/* Does nothing once it is closing. While it is full, the sender holds its source until `drained`.
 */
void websocket_send(struct websocket *socket, enum websocket_opcode opcode, const void *bytes,
                    size_t length);
bool websocket_is_full(const struct websocket *socket);
