#include "proto/egress/guard.h"

#include "proto/egress/reasons.h"

#define V4(a, b, c, bits)                                                                          \
    {                                                                                              \
        {{[10] = 0xff, 0xff, a, b, c}}, 96 + (bits)                                                \
    }

/* The first row that holds an address decides. A NULL kind is public. */
static const struct {
    struct ip_range range;
    const char *kind;
} kinds[] = {
    {V4(0, 0, 0, 8), "reserved"},
    {V4(10, 0, 0, 8), "private"},
    {V4(100, 64, 0, 10), "shared"},
    {V4(127, 0, 0, 8), "loopback"},
    {V4(169, 254, 0, 16), "link-local"},
    {V4(172, 16, 0, 12), "private"},
    {V4(192, 0, 0, 24), "reserved"},
    {V4(192, 0, 2, 24), "reserved"},
    {V4(192, 168, 0, 16), "private"},
    {V4(198, 18, 0, 15), "reserved"},
    {V4(198, 51, 100, 24), "reserved"},
    {V4(203, 0, 113, 24), "reserved"},
    {V4(224, 0, 0, 4), "multicast"},
    {V4(240, 0, 0, 4), "reserved"},
    {V4(0, 0, 0, 0), NULL},
    {{{{[15] = 1}}, 128}, "loopback"},
    {{{{0xfc}}, 7}, "private"},
    {{{{0xfe, 0x80}}, 10}, "link-local"},
    {{{{0xff}}, 8}, "multicast"},
    {{{{0x20, 0x01}}, 23}, "reserved"}, /* Teredo is among these. */
    {{{{0x20, 0x01, 0x0d, 0xb8}}, 32}, "reserved"},
    {{{{0x20}}, 3}, NULL},
};

/* The IPv4 address that a NAT64 or 6to4 address leads to, or else the address itself. */
static struct ip destination(const struct ip *ip)
{
    static const struct ip_range nat64 = {{{0x00, 0x64, 0xff, 0x9b}}, 96};
    static const struct ip_range six_to_four = {{{0x20, 0x02}}, 16};
    if (ip_range_holds(&nat64, ip))
        return ip_from_v4(ip->bytes + 12);
    return ip_range_holds(&six_to_four, ip) ? ip_from_v4(ip->bytes + 2) : *ip;
}

static const char *kind_of(const struct ip *ip)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (ip_range_holds(&kinds[i].range, ip))
            return kinds[i].kind;
    return "reserved";
}

static bool is_opened(const struct egress_guard *guard, const struct ip *ip)
{
    for (size_t i = 0; i < guard->count; i++) {
        const struct ip_range *range = &guard->allowed[i];
        if (ip_is_v4(&range->first) == ip_is_v4(ip) && ip_range_holds(range, ip))
            return true;
    }
    return false;
}

int egress_guard_check(const struct egress_guard *guard, const char *host, const struct ip *ip,
                       struct berth_error *err)
{
    struct ip real = destination(ip);
    const char *kind = kind_of(&real);
    if (kind == NULL || is_opened(guard, &real))
        return 0;
    struct ip_text address = ip_format(&real);
    return berth_fail(err, BERTH_REASON_PRIVATE_ADDRESS,
                      "%s leads to %s, a %s address; the service's administrator can allow it "
                      "with --allow-private %s/%d when starting the service",
                      host, address.text, kind, address.text, ip_is_v4(&real) ? 32 : 128);
}

int egress_guard_allow(struct egress_guard *guard, const char *range, struct berth_error *err)
{
    struct ip_range parsed;
    if (ip_range_parse(range, &parsed, err) < 0)
        return -1;
    guard->allowed = mem_resize(guard->allowed, guard->count + 1, sizeof parsed);
    guard->allowed[guard->count++] = parsed;
    return 0;
}

void egress_guard_free(struct egress_guard *guard)
{
    mem_free(&guard->allowed);
    guard->count = 0;
}
