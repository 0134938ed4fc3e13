#include "runtime/base/text.h"

#include <stdint.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
    return a == b || (a != NULL && b != NULL && strcmp(a, b) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return tail <= length && memcmp(text + length - tail, suffix, tail) == 0;
}

size_t text_char_length(const char *bytes, size_t length)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes;
    if (length == 0 || at[0] < 0x80)
        return length > 0;

    size_t size = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] > 0xf4 || size > length)
        return 0;
    uint32_t code = at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[size] && code <= 0x10ffff && !surrogate ? size : 0;
}

bool text_is_utf8(const char *bytes, size_t length)
{
    for (size_t at = 0, size; at < length; at += size)
        if ((size = text_char_length(bytes + at, length - at)) == 0)
            return false;
    return true;
}

void text_add_char(struct buf *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buf_add_char(out, (char)(leads[more] | point >> (6 * more)));
    while (more-- > 0)
        buf_add_char(out, (char)(0x80 | (point >> (6 * more) & 0x3f)));
}

void text_add_utf8(struct buf *out, const char *bytes, size_t length)
{
    size_t start = 0;
    for (size_t at = 0; at < length;) {
        size_t size = bytes[at] != '\0' ? text_char_length(bytes + at, length - at) : 0;
        if (size > 0) {
            at += size;
            continue;
        }
        buf_add(out, bytes + start, at - start);
        buf_add_text(out, "\xef\xbf\xbd");
        start = ++at;
    }
    if (start < length)
        buf_add(out, bytes + start, length - start);
}

static bool is_control(const unsigned char *at, size_t size, enum text_layout layout)
{
    if (size == 2)
        return at[0] == 0xc2 && at[1] < 0xa0;
    if (layout == TEXT_MANY_LINES && (at[0] == '\n' || at[0] == '\t'))
        return false;
    return at[0] < 0x20 || at[0] == 0x7f;
}

void text_add_printable(struct buf *out, const char *bytes, size_t length, enum text_layout layout)
{
    for (size_t at = 0; at < length;) {
        size_t size = text_char_length(bytes + at, length - at);
        if (size == 0 || is_control((const unsigned char *)bytes + at, size, layout)) {
            buf_add_text(out, "\\x");
            text_add_hex(out, bytes + at++, 1);
        } else {
            buf_add(out, bytes + at, size);
            at += size;
        }
    }
}

char *text_printable(const char *text, enum text_layout layout)
{
    struct buf out = {0};
    text_add_printable(&out, text, strlen(text), layout);
    return buf_take(&out);
}

void text_add_hex(struct buf *out, const void *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *at = bytes;
    char *to = buf_reserve(out, length * 2);
    for (size_t i = 0; i < length; i++) {
        to[i * 2] = digits[at[i] >> 4];
        to[i * 2 + 1] = digits[at[i] & 0xf];
    }
    buf_commit(out, length * 2);
}

struct decimal_text text_decimal(uint64_t number)
{
    struct decimal_text out = {0};
    size_t length = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    for (; length > 0; number /= 10)
        out.text[--length] = (char)('0' + number % 10);
    return out;
}
