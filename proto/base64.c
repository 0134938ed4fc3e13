#include "proto/base64.h"

#include <stdint.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buf *out, const void *bytes, size_t length)
{
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < length ? ((const uint8_t *)bytes)[i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buf_add(out, at + i <= length ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

bool base64_decode(struct buf *out, const char *text)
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
