/* The way to an origin: one look-up, the guard, and then the checked addresses in turn, or the
 * upstream proxy. The rules of runtime/io/stream.h hold. */
#pragma once

#include "actors/proxy/proxy.h"
#include "runtime/base/list.h"

enum {
    /* Of one proxy at once, since they all share the work pool. */
    ROUTER_LOOKUPS = 2
};

/* One for each proxy. Set the first two members, and leave the rest zero. */
struct router {
    struct actor *actor;
    const struct proxy_settings *settings;
    struct list waiting;                 /* Routes that need an answer. */
    const char *looking[ROUTER_LOOKUPS]; /* The names that are being looked up. */
};

/* The actor passes these to router_looked_up. */
extern const struct message_type router_lookup_type;
void router_looked_up(struct router *router, void *message);

struct route;

/* Called once, and the route is then gone. Either the callee owns `stream`, which has no TLS of
 * the origin's yet, or `err` is PrivateAddress or Unreachable. For a plain host behind an upstream
 * proxy, the stream is to that proxy. */
typedef void route_done(void *user, struct stream *stream, const struct berth_error *err);

struct route *route_start(struct router *router, const struct egress_host *host, route_done *done,
                          void *user);
void route_cancel(struct route *route);
