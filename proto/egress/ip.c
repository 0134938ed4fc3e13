#include "proto/egress/ip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"

enum {
    V4_OFFSET = 12
};

struct ip ip_from_v4(const uint8_t bytes[4])
{
    struct ip ip = {.bytes = {[10] = 0xff, [11] = 0xff}};
    memcpy(ip.bytes + V4_OFFSET, bytes, 4);
    return ip;
}

bool ip_is_v4(const struct ip *ip)
{
    struct ip mapped = ip_from_v4(ip->bytes + V4_OFFSET);
    return memcmp(ip->bytes, mapped.bytes, V4_OFFSET) == 0;
}

/* A leading zero is refused because other readers take it for octal. */
static bool read_byte(const char **text, uint8_t *out)
{
    size_t length = strspn(*text, "0123456789");
    if (length == 0 || length > 3 || (length > 1 && **text == '0'))
        return false;
    unsigned long value = strtoul(*text, NULL, 10);
    *text += length;
    *out = (uint8_t)value;
    return value <= UINT8_MAX;
}

static bool read_v4(const char *text, uint8_t out[4])
{
    for (size_t i = 0; i < 4; i++)
        if (!read_byte(&text, &out[i]) || *text++ != (i < 3 ? '.' : '\0'))
            return false;
    return true;
}

/* Reads groups between single colons. Returns how many bytes they made, or -1. */
static int read_groups(const char *text, bool may_end_in_v4, uint8_t out[16])
{
    if (*text == '\0')
        return 0;
    for (int count = 0; count < 16; count += 2) {
        if (may_end_in_v4 && count <= V4_OFFSET && read_v4(text, out + count))
            return count + 4;
        size_t length = strspn(text, "0123456789abcdefABCDEF");
        if (length == 0 || length > 4 || (text[length] != ':' && text[length] != '\0'))
            return -1;
        unsigned long group = strtoul(text, NULL, 16);
        out[count] = (uint8_t)(group >> 8);
        out[count + 1] = (uint8_t)group;
        if (text[length] == '\0')
            return count + 2;
        text += length + 1;
    }
    return -1;
}

bool ip_parse(const char *text, struct ip *out)
{
    uint8_t part[16] = {0};
    if (read_v4(text, part)) {
        *out = ip_from_v4(part);
        return true;
    }
    *out = (struct ip){0};
    const char *gap = strstr(text, "::");
    if (gap == NULL)
        return read_groups(text, true, out->bytes) == 16;

    AUTO(mem_free) char *front = mem_strndup(text, (size_t)(gap - text));
    int before = read_groups(front, false, out->bytes);
    int after = read_groups(gap + 2, true, part);
    if (before < 0 || after < 0 || before + after >= 16)
        return false;
    memcpy(out->bytes + 16 - after, part, (size_t)after);
    return true;
}

struct ip_text ip_format(const struct ip *ip)
{
    struct ip_text out = {0};
    const uint8_t *b = ip->bytes;
    if (ip_is_v4(ip)) {
        snprintf(out.text, sizeof out.text, "%u.%u.%u.%u", b[12], b[13], b[14], b[15]);
        return out;
    }
    size_t gap = 0;
    size_t gap_end = 0;
    for (size_t end = 2, start = 0; end <= 16; end += 2) {
        if (b[end - 2] != 0 || b[end - 1] != 0)
            start = end;
        if (end - start > 2 && end - start > gap_end - gap) {
            gap = start;
            gap_end = end;
        }
    }
    for (size_t i = 0, used = 0; i < 16; i += 2, used = strlen(out.text)) {
        if (i < gap || i >= gap_end)
            snprintf(out.text + used, sizeof out.text - used, "%s%x",
                     i == 0 || i == gap_end ? "" : ":", (unsigned)(b[i] << 8 | b[i + 1]));
        else if (i == gap)
            snprintf(out.text + used, sizeof out.text - used, "::");
    }
    return out;
}

static bool read_range(const char *text, struct ip_range *out)
{
    AUTO(mem_free) char *address = mem_strndup(text, strcspn(text, "/"));
    const char *rest = text + strlen(address);
    out->bits = 128;
    if (!ip_parse(address, &out->first))
        return false;
    if (*rest++ == '\0')
        return true;
    uint8_t bits = 0;
    bool valid = read_byte(&rest, &bits) && *rest == '\0';
    out->bits = bits + (strchr(address, ':') == NULL ? 8U * V4_OFFSET : 0);
    return valid && out->bits <= 128;
}

int ip_range_parse(const char *text, struct ip_range *out, struct berth_error *err)
{
    if (read_range(text, out))
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "%s is not a range of addresses: write one like 10.0.0.0/8 or fd00::/8",
                      excerpt(text).text);
}

bool ip_range_holds(const struct ip_range *range, const struct ip *ip)
{
    size_t whole = range->bits / 8;
    unsigned rest = range->bits % 8;
    return memcmp(range->first.bytes, ip->bytes, whole) == 0 &&
           (rest == 0 || (range->first.bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) == 0);
}
