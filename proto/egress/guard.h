/* Keeps sandboxes from the addresses that are not the public Internet's, whatever name leads there.
 */
#pragma once

#include "proto/egress/ip.h"

/* The ranges that the administrator has opened. The zero value opens none. */
struct egress_guard {
    struct ip_range *allowed;
    size_t count;
};

/* Opens a range, as ip_range_parse reads it. An IPv6 range opens no IPv4 address. */
int egress_guard_allow(struct egress_guard *guard, const char *range, struct berth_error *err);
void egress_guard_free(struct egress_guard *guard);

/* Fails as PrivateAddress for a loopback, private, link-local, shared, multicast or reserved
 * address, and for an IPv6 address that carries such an IPv4 one. `host` is for the message. */
int egress_guard_check(const struct egress_guard *guard, const char *host, const struct ip *ip,
                       struct berth_error *err);
