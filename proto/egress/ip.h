/* IP addresses and ranges of them. An IPv4 address is held as ::ffff:A.B.C.D. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

struct ip {
    uint8_t bytes[16];
};

struct ip_text {
    char text[sizeof "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"];
};

struct ip_range {
    struct ip first;
    unsigned bits;
};

/* Reads four decimal numbers without leading zeros, or IPv6 without brackets or a zone. */
bool ip_parse(const char *text, struct ip *out);
/* One spelling for each address. */
struct ip_text ip_format(const struct ip *ip);
struct ip ip_from_v4(const uint8_t bytes[4]);
bool ip_is_v4(const struct ip *ip);

/* Reads ADDRESS/BITS, or one address. Fails as BadRequest. */
int ip_range_parse(const char *text, struct ip_range *out, struct berth_error *err);
bool ip_range_holds(const struct ip_range *range, const struct ip *ip);
