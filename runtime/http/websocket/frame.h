/* WebSocket framing (RFC 6455), without extensions. Pure. It is ours because static programs need
 * it, and Debian builds no static wslay. */
#pragma once

#include <stdint.h>

#include "runtime/base/buf.h"

enum websocket_opcode {
    WEBSOCKET_CONTINUATION = 0,
    WEBSOCKET_TEXT = 1,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8,
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
};

enum websocket_code {
    WEBSOCKET_NORMAL = 1000,
    WEBSOCKET_PROTOCOL_ERROR = 1002,
    WEBSOCKET_NOT_UTF8 = 1007,
    WEBSOCKET_REFUSED = 1008,
    WEBSOCKET_TOO_LARGE = 1009,
};

enum {
    WEBSOCKET_HEAD_LIMIT = 14,
    WEBSOCKET_MASK_LENGTH = 4,
    WEBSOCKET_CONTROL_LIMIT = 125,
};

/* Its owner sets the first two members, and zeroes the rest. */
struct websocket_reader {
    bool masked;  /* The peer is a client. */
    size_t limit; /* Of a message. It may change between two. */

    uint8_t head[WEBSOCKET_HEAD_LIMIT];
    size_t head_length;
    uint64_t length, offset;      /* Of the frame's payload, and of its next byte. */
    enum websocket_opcode opcode; /* Of the unfinished message; CONTINUATION if there is none. */
    struct buf message, control;
};

/* A whole message or control frame, or a violation, after which nothing more can be read. */
struct websocket_item {
    enum websocket_opcode opcode; /* CONTINUATION while there is no item. */
    struct buf payload;           /* The caller frees it. */
    enum websocket_code violation;
    const char *why; /* Of the violation. Static. */
};

/* Reads up to the end of one item, into a zeroed `item`. Returns how many bytes it took. */
size_t websocket_read(struct websocket_reader *reader, const char *bytes, size_t length,
                      struct websocket_item *item);
void websocket_reader_free(struct websocket_reader *reader);

/* Appends one final frame. `mask` is WEBSOCKET_MASK_LENGTH bytes for a client, and otherwise NULL.
 */
void websocket_write(struct buf *out, enum websocket_opcode opcode, const void *payload,
                     size_t length, const uint8_t *mask);
