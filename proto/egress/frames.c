#include "proto/egress/frames.h"

enum {
    FINAL = 0x80,
    CONTROL = 0x08,
    OPCODE = 0x0f,
};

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

static bool is_fragment(const struct frames *frames)
{
    uint8_t first = frames->header[0];
    return (first & CONTROL) == 0 && ((first & FINAL) == 0 || (first & OPCODE) == 0);
}

static void add_fragment(struct buf *out, uint8_t first, struct redacted payload)
{
    size_t extra = payload.length > UINT16_MAX ? 8 : payload.length > 125 ? 2 : 0;
    buf_add_char(out, (char)first);
    buf_add_char(out, (char)(extra == 8 ? 127 : extra == 2 ? 126 : payload.length));
    while (extra-- > 0)
        buf_add_char(out, (char)((uint64_t)payload.length >> 8 * extra));
    buf_add(out, payload.bytes, payload.length);
}

static void take_header(struct frames *frames, struct buf *out)
{
    frames->payload_left = payload_length(frames);
    if (is_fragment(frames))
        frames->opening |= frames->header[0] & OPCODE;
    else
        buf_add(out, frames->header, frames->header_length);
}

static void take_payload(struct frames *frames, const char *bytes, size_t length, struct buf *out)
{
    bool fragment = is_fragment(frames);
    bool ends = frames->payload_left == 0 && (!fragment || (frames->header[0] & FINAL) != 0);
    struct redactor *redactor = fragment ? &frames->fragmented : &frames->single;
    struct redacted safe =
        ends ? redactor_finish(redactor, bytes, length) : redactor_feed(redactor, bytes, length);
    if (!fragment) {
        buf_add(out, safe.bytes, safe.length);
    } else if (safe.length > 0 || ends) {
        add_fragment(out, frames->opening | (ends ? FINAL : 0), safe);
        frames->opening = 0;
    }
}

void frames_redact(struct frames *frames, const char *bytes, size_t length, struct buf *out)
{
    for (const char *end = bytes + length; bytes < end;) {
        if (!has_header(frames)) {
            frames->header[frames->header_length++] = (uint8_t)*bytes++;
            if (!has_header(frames))
                continue;
            take_header(frames, out);
        }
        size_t at_hand = (size_t)(end - bytes);
        size_t payload = at_hand < frames->payload_left ? at_hand : frames->payload_left;
        frames->payload_left -= payload;
        take_payload(frames, bytes, payload, out);
        bytes += payload;
        if (frames->payload_left == 0)
            frames->header_length = 0;
    }
}

void frames_use(struct frames *frames, const struct matcher *matcher)
{
    frames->single.keep_length = frames->fragmented.keep_length = true;
    redactor_use(&frames->single, matcher);
    redactor_use(&frames->fragmented, matcher);
}

void frames_free(struct frames *frames)
{
    redactor_free(&frames->single);
    redactor_free(&frames->fragmented);
}
