#include "proto/protobuf.h"

#include <string.h>

#include "runtime/base/text.h"

enum wire_type {
    VARINT = 0,
    FIXED64 = 1,
    DELIMITED = 2,
    FIXED32 = 5,
};

enum {
    TYPE_BITS = 3,
    VARINT_LIMIT = 10,
    MORE = 0x80, /* In each byte of a varint but its last. */
};

static size_t write_varint(char out[VARINT_LIMIT], uint64_t number)
{
    size_t length = 0;
    for (; number >= MORE; number >>= 7)
        out[length++] = (char)(number | MORE);
    out[length] = (char)number;
    return length + 1;
}

static void add_varint(struct buf *out, uint64_t number)
{
    buf_commit(out, write_varint(buf_reserve(out, VARINT_LIMIT), number));
}

static void add_tag(struct buf *out, uint32_t field, enum wire_type type)
{
    add_varint(out, (uint64_t)field << TYPE_BITS | type);
}

void protobuf_add_number(struct buf *out, uint32_t field, uint64_t number)
{
    add_tag(out, field, VARINT);
    add_varint(out, number);
}

void protobuf_add_float(struct buf *out, uint32_t field, float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    add_tag(out, field, FIXED32);
    for (unsigned shift = 0; shift < 32; shift += 8)
        buf_add_char(out, (char)(bits >> shift));
}

void protobuf_add_bytes(struct buf *out, uint32_t field, const void *bytes, size_t length)
{
    add_tag(out, field, DELIMITED);
    add_varint(out, length);
    buf_add(out, bytes, length);
}

void protobuf_add_text(struct buf *out, uint32_t field, const char *text)
{
    if (text != NULL)
        protobuf_add_bytes(out, field, text, strlen(text));
}

void protobuf_add_texts(struct buf *out, uint32_t field, const char *const *texts)
{
    for (; *texts != NULL; texts++)
        protobuf_add_text(out, field, *texts);
}

size_t protobuf_open(struct buf *out, uint32_t field)
{
    add_tag(out, field, DELIMITED);
    return out->length;
}

void protobuf_close(struct buf *out, size_t opened)
{
    char prefix[VARINT_LIMIT];
    size_t length = out->length - opened;
    size_t width = write_varint(prefix, length);
    buf_add(out, prefix, width); /* Makes the room. */
    memmove(out->data + opened + width, out->data + opened, length);
    memcpy(out->data + opened, prefix, width);
}

struct field {
    uint32_t number;
    enum wire_type type;
    uint64_t varint;
    struct protobuf content;
};

static bool take_bytes(struct protobuf *rest, uint64_t length, struct protobuf *out)
{
    if (length > rest->length)
        return false;
    *out = (struct protobuf){rest->bytes, length};
    *rest = (struct protobuf){rest->bytes + length, rest->length - length};
    return true;
}

static bool take_varint(struct protobuf *rest, uint64_t *out)
{
    *out = 0;
    struct protobuf taken;
    for (unsigned shift = 0; shift < 64 && take_bytes(rest, 1, &taken); shift += 7) {
        uint64_t byte = (unsigned char)taken.bytes[0];
        *out |= (byte % MORE) << shift;
        if (byte < MORE)
            return shift < 63 || byte <= 1;
    }
    return false;
}

static bool take_field(struct protobuf *rest, struct field *out)
{
    uint64_t tag;
    if (!take_varint(rest, &tag) || tag > UINT32_MAX || tag >> TYPE_BITS == 0)
        return false;
    *out = (struct field){.number = (uint32_t)tag >> TYPE_BITS, .type = tag % (1 << TYPE_BITS)};
    switch (out->type) {
    case VARINT:
        return take_varint(rest, &out->varint);
    case DELIMITED:
        return take_varint(rest, &out->varint) && take_bytes(rest, out->varint, &out->content);
    case FIXED32:
        return take_bytes(rest, sizeof(uint32_t), &out->content);
    case FIXED64:
        return take_bytes(rest, sizeof(uint64_t), &out->content);
    }
    return false;
}

bool protobuf_is_valid(struct protobuf message)
{
    struct field field;
    while (message.length > 0)
        if (!take_field(&message, &field))
            return false;
    return true;
}

/* All zero if there is none. */
static struct field find_last(struct protobuf message, uint32_t number, enum wire_type type)
{
    struct field found = {0};
    for (struct field each; take_field(&message, &each);)
        if (each.number == number && each.type == type)
            found = each;
    return found;
}

bool protobuf_has_number(struct protobuf message, uint32_t field)
{
    return find_last(message, field, VARINT).number != 0;
}

uint64_t protobuf_get_number(struct protobuf message, uint32_t field)
{
    return find_last(message, field, VARINT).varint;
}

struct protobuf protobuf_get_bytes(struct protobuf message, uint32_t field)
{
    return find_last(message, field, DELIMITED).content;
}

struct protobuf protobuf_get_message(struct protobuf message, uint32_t field)
{
    struct protobuf nested = protobuf_get_bytes(message, field);
    return protobuf_is_valid(nested) ? nested : (struct protobuf){0};
}

char *protobuf_get_text(struct protobuf message, uint32_t field)
{
    struct protobuf text = protobuf_get_bytes(message, field);
    if (text.length == 0 || memchr(text.bytes, '\0', text.length) != NULL ||
        !text_is_utf8(text.bytes, text.length))
        return NULL;
    return mem_strndup(text.bytes, text.length);
}

struct protobuf protobuf_next(struct protobuf *rest, uint32_t field)
{
    for (struct field each; take_field(rest, &each);)
        if (each.number == field && each.type == DELIMITED)
            return each.content;
    return (struct protobuf){0};
}
