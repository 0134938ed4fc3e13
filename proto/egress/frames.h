/* Redacts what a WebSocket server sends, and holds back no part of a whole message.
 *
 * A message of one frame keeps it. One in fragments is redacted as one text and fragmented afresh,
 * as RFC 6455 lets an intermediary do, so that no secret hides where two of them meet. */
#pragma once

#include "proto/redact/redactor.h"

/* The zero value is at the start of a frame, and hides nothing. */
struct frames {
    uint8_t header[14];
    size_t header_length;
    uint64_t payload_left;
    uint8_t opening; /* The opcode of a fragmented message, until its first piece is passed on. */
    struct redactor single, fragmented; /* A control frame may come between two fragments. */
};

void frames_use(struct frames *frames, const struct matcher *matcher);
/* Appends what can be passed on now. */
void frames_redact(struct frames *frames, const char *bytes, size_t length, struct buf *out);
void frames_free(struct frames *frames);
