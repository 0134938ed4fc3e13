/* How a proxy looks up names. */
#pragma once

#include "proto/egress/ip.h"

enum {
    RESOLVED_FAMILY_LIMIT = 4
};

struct resolved {
    struct ip addresses[2 * RESOLVED_FAMILY_LIMIT]; /* In the order in which to try them. */
    size_t count;
    struct berth_error err; /* Unreachable, if there are none. */
};

/* Keeps the first few of each family, so that neither crowds out the other. */
void resolved_add(struct resolved *resolved, const struct ip *address);

struct resolver {
    /* Runs in the work pool, on several threads at once, and may block. */
    void (*resolve)(const struct resolver *resolver, const char *name, struct resolved *out);
};

extern const struct resolver system_resolver;

/* For a process that holds many sandboxes' proxies, before it starts any thread. libuv's work pool
 * has four, so two sandboxes that asked for slow names would hold up every other's look-ups. */
void resolver_widen_pool(void);
