/* Where a request goes, and the patterns that allow it to. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

enum {
    EGRESS_NAME_LIMIT = 253
};

/* Each host has one spelling here: lower case, no final dot, an address as ip_format gives it. */
struct egress_host {
    char name[EGRESS_NAME_LIMIT + 1];
    uint16_t port;
    bool plain; /* HTTP without TLS. */
};

struct egress_host_text {
    char text[sizeof "http://[]:65535" + EGRESS_NAME_LIMIT];
};

/* Reads NAME[:PORT] or [IPV6][:PORT]. With a `default_port` of 0 the port must be given. Fails as
 * BadRequest, also for what only some readers take for an address, such as 127.1 or 0x7f000001. */
int egress_host_parse(const char *bytes, size_t length, uint16_t default_port,
                      struct egress_host *out, struct berth_error *err);
bool egress_host_equal(const struct egress_host *a, const struct egress_host *b);
/* As a Host header has it, without the scheme's usual port. */
struct egress_host_text egress_host_authority(const struct egress_host *host);
/* As the pattern that allows just this host. */
struct egress_host_text egress_host_format(const struct egress_host *host);

struct egress_pattern {
    struct egress_host host;
    bool below; /* Every name below the host's, at any depth, and not that name itself. */
};

/* Reads [http://|https://][*.]NAME[:PORT]. The port is 443 unless given, or 80 after http://.
 * Fails as BadRequest. */
int egress_pattern_parse(const char *text, struct egress_pattern *out, struct berth_error *err);
bool egress_pattern_matches(const struct egress_pattern *pattern, const struct egress_host *host);
