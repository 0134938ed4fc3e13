/* Finds where WebSocket frames end, so that redaction holds back no part of a whole frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The zero value is at the start of a frame. */
struct frames {
    uint8_t header[14];
    size_t header_length;
    uint64_t payload_left;
};

/* Returns how many of the bytes belong to the current frame, and whether they end it. */
size_t frames_scan(struct frames *frames, const char *bytes, size_t length, bool *ended);
