#include "runtime/http/websocket/frame.h"

#include "runtime/base/text.h"

enum {
    FINAL_BIT = 0x80,
    RESERVED_BITS = 0x70,
    OPCODE_BITS = 0x0f,
    MASKED_BIT = 0x80,
    LENGTH_BITS = 0x7f,
    LENGTH_IN_2_BYTES = 126,
    LENGTH_IN_8_BYTES = 127,
    SHORTEST_HEAD = 2,
};

static size_t length_size(const uint8_t *head)
{
    unsigned length = head[1] & LENGTH_BITS;
    return length == LENGTH_IN_8_BYTES ? 8 : length == LENGTH_IN_2_BYTES ? 2 : 0;
}

static bool has_head(const struct websocket_reader *reader)
{
    const uint8_t *head = reader->head;
    size_t mask_size = (head[1] & MASKED_BIT) != 0 ? WEBSOCKET_MASK_LENGTH : 0;
    return reader->head_length >= SHORTEST_HEAD &&
           reader->head_length == SHORTEST_HEAD + length_size(head) + mask_size;
}

static uint64_t payload_length(const uint8_t *head)
{
    size_t size = length_size(head);
    uint64_t length = size == 0 ? head[1] & LENGTH_BITS : 0;
    for (size_t i = 0; i < size; i++)
        length = length << 8 | head[SHORTEST_HEAD + i];
    return length;
}

static enum websocket_opcode frame_opcode(const struct websocket_reader *reader)
{
    return reader->head[0] & OPCODE_BITS;
}

static bool is_control(const struct websocket_reader *reader)
{
    return frame_opcode(reader) >= WEBSOCKET_CLOSE;
}

static const char *find_flaw(const struct websocket_reader *reader)
{
    enum websocket_opcode opcode = frame_opcode(reader);
    if ((reader->head[0] & RESERVED_BITS) != 0)
        return "a frame uses an extension";
    if (((reader->head[1] & MASKED_BIT) != 0) != reader->masked)
        return "a client masks its frames, and a server does not";
    if (opcode > (is_control(reader) ? WEBSOCKET_PONG : WEBSOCKET_BINARY))
        return "a frame has an unknown opcode";
    if (is_control(reader))
        return (reader->head[0] & FINAL_BIT) == 0 || reader->length > WEBSOCKET_CONTROL_LIMIT
                   ? "a control frame is split or too long"
                   : NULL;
    if ((opcode == WEBSOCKET_CONTINUATION) == (reader->opcode == WEBSOCKET_CONTINUATION))
        return "the fragments of a message are out of order";
    return NULL;
}

static void begin_frame(struct websocket_reader *reader, struct websocket_item *item)
{
    reader->length = payload_length(reader->head);
    reader->offset = 0;
    item->why = find_flaw(reader);
    if (item->why != NULL) {
        item->violation = WEBSOCKET_PROTOCOL_ERROR;
    } else if (!is_control(reader) && reader->length > reader->limit - reader->message.length) {
        item->violation = WEBSOCKET_TOO_LARGE;
        item->why = "a message is past the size limit";
    } else if (!is_control(reader) && reader->opcode == WEBSOCKET_CONTINUATION) {
        reader->opcode = frame_opcode(reader);
    }
}

static void add_masked(struct buf *out, const char *bytes, size_t length, const uint8_t *mask,
                       uint64_t offset)
{
    size_t start = out->length;
    buf_add(out, bytes, length);
    for (size_t i = 0; mask != NULL && i < length; i++)
        ((uint8_t *)out->data)[start + i] ^= mask[(offset + i) % WEBSOCKET_MASK_LENGTH];
}

static size_t read_payload(struct websocket_reader *reader, const char *bytes, size_t length)
{
    uint64_t left = reader->length - reader->offset;
    size_t taken = left < length ? (size_t)left : length;
    const uint8_t *mask =
        reader->masked ? &reader->head[reader->head_length - WEBSOCKET_MASK_LENGTH] : NULL;
    add_masked(is_control(reader) ? &reader->control : &reader->message, bytes, taken, mask,
               reader->offset);
    reader->offset += taken;
    return taken;
}

static void end_frame(struct websocket_reader *reader, struct websocket_item *item)
{
    reader->head_length = 0;
    if (is_control(reader)) {
        *item = (struct websocket_item){frame_opcode(reader), .payload = reader->control};
        reader->control = (struct buf){0};
    } else if ((reader->head[0] & FINAL_BIT) != 0) {
        *item = (struct websocket_item){reader->opcode, .payload = reader->message};
        reader->message = (struct buf){0};
        reader->opcode = WEBSOCKET_CONTINUATION;
    }
    if (item->opcode == WEBSOCKET_TEXT &&
        !text_is_utf8(buf_text(&item->payload), item->payload.length)) {
        item->violation = WEBSOCKET_NOT_UTF8;
        item->why = "a text message is not UTF-8";
    }
}

size_t websocket_read(struct websocket_reader *reader, const char *bytes, size_t length,
                      struct websocket_item *item)
{
    size_t used = 0;
    while (used < length && item->opcode == WEBSOCKET_CONTINUATION && item->violation == 0) {
        if (has_head(reader)) {
            used += read_payload(reader, bytes + used, length - used);
        } else {
            reader->head[reader->head_length++] = (uint8_t)bytes[used++];
            if (!has_head(reader))
                continue;
            begin_frame(reader, item);
        }
        if (item->violation == 0 && reader->offset == reader->length)
            end_frame(reader, item);
    }
    return used;
}

void websocket_reader_free(struct websocket_reader *reader)
{
    buf_free(&reader->message);
    buf_free(&reader->control);
}

void websocket_write(struct buf *out, enum websocket_opcode opcode, const void *payload,
                     size_t length, const uint8_t *mask)
{
    size_t mark = length > UINT16_MAX                ? LENGTH_IN_8_BYTES
                  : length > WEBSOCKET_CONTROL_LIMIT ? LENGTH_IN_2_BYTES
                                                     : length;
    const uint8_t head[] = {(uint8_t)(FINAL_BIT | opcode),
                            (uint8_t)((mask != NULL ? MASKED_BIT : 0) | mark)};
    buf_add(out, head, sizeof head);
    for (size_t i = length_size(head); i > 0; i--)
        buf_add_char(out, (char)((uint64_t)length >> 8 * (i - 1)));
    if (mask != NULL)
        buf_add(out, mask, WEBSOCKET_MASK_LENGTH);
    add_masked(out, payload, length, mask, 0);
}
