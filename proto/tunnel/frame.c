#include "proto/tunnel/frame.h"

enum {
    NUMBER_LENGTH = 4
};

static const struct shape {
    bool has_stream, has_number;
    size_t least, most; /* Of the payload. */
} shapes[] = {
    [TUNNEL_PING] = {false, false, 0, 0},
    [TUNNEL_NOTE] = {false, false, 1, TUNNEL_NOTE_LIMIT},
    [TUNNEL_OPEN] = {true, true, NUMBER_LENGTH, NUMBER_LENGTH},
    [TUNNEL_DATA] = {true, false, 1, TUNNEL_DATA_LIMIT},
    [TUNNEL_CREDIT] = {true, true, NUMBER_LENGTH, NUMBER_LENGTH},
    [TUNNEL_END] = {true, false, 0, 0},
    [TUNNEL_RESET] = {true, false, 0, 0},
};

static void add_number(struct buf *out, uint32_t number)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        buf_add_char(out, (char)(number >> shift));
}

static uint32_t read_number(const char *bytes)
{
    uint32_t number = 0;
    for (size_t i = 0; i < NUMBER_LENGTH; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

void tunnel_encode(struct buf *out, const struct tunnel_frame *frame)
{
    buf_add_char(out, (char)frame->type);
    add_number(out, frame->stream);
    if (shapes[frame->type].has_number)
        add_number(out, frame->number);
    else
        buf_add(out, frame->bytes, frame->length);
}

int tunnel_decode(const char *bytes, size_t length, struct tunnel_frame *out,
                  struct berth_error *err)
{
    uint8_t type = length >= TUNNEL_HEAD_LENGTH ? (uint8_t)bytes[0] : 0;
    if (type < TUNNEL_PING || type >= COUNT(shapes))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a frame is of no known type");
    *out = (struct tunnel_frame){type, read_number(bytes + 1), .bytes = bytes + TUNNEL_HEAD_LENGTH,
                                 .length = length - TUNNEL_HEAD_LENGTH};
    const struct shape *shape = &shapes[type];
    if (out->length < shape->least || out->length > shape->most ||
        (out->stream != 0) != shape->has_stream)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a frame of type %u is malformed", type);
    if (shape->has_number)
        out->number = read_number(out->bytes);
    return 0;
}
