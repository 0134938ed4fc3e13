#include "proto/egress/frames.h"

static size_t length_bytes(const struct frames *frames)
{
    unsigned code = frames->header[1] & 0x7fU;
    return code == 127 ? 8 : code == 126 ? 2 : 0;
}

static bool has_header(const struct frames *frames)
{
    size_t mask_bytes = (frames->header[1] & 0x80) != 0 ? 4 : 0;
    return frames->header_length == 2 + length_bytes(frames) + mask_bytes;
}

static uint64_t payload_length(const struct frames *frames)
{
    uint64_t length = length_bytes(frames) == 0 ? frames->header[1] & 0x7fU : 0;
    for (size_t i = 0; i < length_bytes(frames); i++)
        length = length << 8 | frames->header[2 + i];
    return length;
}

size_t frames_scan(struct frames *frames, const char *bytes, size_t length, bool *ended)
{
    size_t used = 0;
    while (used < length && !has_header(frames)) {
        frames->header[frames->header_length++] = (uint8_t)bytes[used++];
        if (has_header(frames))
            frames->payload_left = payload_length(frames);
    }
    size_t payload = length - used < frames->payload_left ? length - used : frames->payload_left;
    frames->payload_left -= payload;
    *ended = has_header(frames) && frames->payload_left == 0;
    if (*ended)
        *frames = (struct frames){0};
    return used + payload;
}
