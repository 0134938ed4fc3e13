#include "proto/base64.h"

#include <stdint.h>
#include <string.h>

#define COMMON_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char standard_digits[] = COMMON_DIGITS "+/";
static const char url_digits[] = COMMON_DIGITS "-_";

static void encode(struct buf *out, const void *bytes, size_t length, const char *digits)
{
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < length ? ((const uint8_t *)bytes)[i] : 0U);
        for (size_t i = 0; i < 4 && at + i <= length; i++)
            buf_add_char(out, digits[group >> (18 - 6 * i) & 63]);
    }
}

static bool decode(struct buf *out, const char *text, const char *digits)
{
    uint32_t group = 0;
    unsigned bits = 0;
    for (; *text != '\0' && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (digit == NULL)
            return false;
        group = group << 6 | (uint32_t)(digit - digits);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buf_add_char(out, (char)(group >> bits));
        }
    }
    return text[strspn(text, "=")] == '\0';
}

void base64_encode(struct buf *out, const void *bytes, size_t length)
{
    encode(out, bytes, length, standard_digits);
    buf_add(out, "==", (3 - length % 3) % 3);
}

bool base64_decode(struct buf *out, const char *text)
{
    return decode(out, text, standard_digits);
}

void base64url_encode(struct buf *out, const void *bytes, size_t length)
{
    encode(out, bytes, length, url_digits);
}

bool base64url_decode(struct buf *out, const char *text)
{
    AUTO(buf_free) struct buf again = {0};
    size_t start = out->length;
    if (!decode(out, text, url_digits))
        return false;
    base64url_encode(&again, buf_text(out) + start, out->length - start);
    return strcmp(buf_text(&again), text) == 0;
}
