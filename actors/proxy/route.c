#include "actors/proxy/route.h"

#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/http/reader.h"
#include "runtime/io/dial.h"

enum {
    HEAD_START_MS = 250, /* Of each address, before the next is tried beside it. */
    WAIT_MS = 30000,     /* For a look-up, and for the upstream proxy's answer. */
};

struct lookup {
    struct message head;
    const struct resolver *resolver;
    char *name;
    struct resolved resolved;
};

struct attempt {
    struct route *route;
    struct ip address;
    struct dial *dial;
};

struct route {
    struct list_node waiting;
    struct router *router;
    struct egress_host host;
    route_done *done;
    void *user;
    struct actor_timer timer;
    struct attempt attempts[2 * RESOLVED_FAMILY_LIMIT];
    size_t count, started, failed;
    struct stream *upstream; /* While its answer to CONNECT is awaited. */
    struct http_reader reader;
};

void route_cancel(struct route *route)
{
    if (route == NULL)
        return;
    if (list_holds(&route->router->waiting, &route->waiting))
        list_remove(&route->router->waiting, &route->waiting);
    for (size_t i = 0; i < COUNT(route->attempts); i++)
        dial_cancel(route->attempts[i].dial);
    actor_timer_stop(&route->timer);
    stream_close(route->upstream);
    http_reader_free(&route->reader);
    free(route);
}

static void finish(struct route *route, struct stream *stream, const struct berth_error *err)
{
    route_done *done = route->done;
    void *user = route->user;
    route_cancel(route);
    done(user, stream, err);
}

static void give_up(struct route *route, const char *why)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_UNREACHABLE, "reach %s%s: %s",
               egress_host_format(&route->host).text,
               route->router->settings->upstream != NULL ? " by the upstream proxy" : "", why);
    finish(route, NULL, &err);
}

static void on_timeout(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct route *route = CONTAINER_OF(timer, struct route, timer);
    give_up(route, route->upstream != NULL ? "it did not answer" : "the look-up took too long");
}

static void set_timer(struct route *route, int64_t delay_ms, actor_timer_fn *fire)
{
    struct actor *actor = route->router->actor;
    actor_timer_start(actor, &route->timer, actor_now(actor) + delay_ms, fire);
}

/* By way of the upstream proxy. */

static void on_upstream_data(void *user, const char *bytes, size_t length)
{
    struct route *route = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    enum http_piece piece = http_reader_next(&route->reader, &bytes, &length, &err);
    if (piece == HTTP_PIECE_NONE)
        return;
    if (piece == HTTP_PIECE_HEAD && route->reader.head.status / 100 == 2) {
        stream_release(route->upstream);
        stream_unread(route->upstream, bytes, length);
        finish(route, mem_take(&route->upstream), NULL);
        return;
    }
    AUTO(mem_free) char *status = mem_format("it answered %d", route->reader.head.status);
    give_up(route, piece == HTTP_PIECE_BROKEN ? err.message : status);
}

static void on_upstream_end(void *user)
{
    give_up(user, "it closed the connection");
}

static void on_upstream_failed(void *user, const struct berth_error *err)
{
    give_up(user, err->message);
}

static const struct stream_events upstream_events = {
    .data = on_upstream_data,
    .end = on_upstream_end,
    .failed = on_upstream_failed,
};

static void ask_upstream(struct route *route, struct stream *stream)
{
    const char *authorization = route->router->settings->upstream_authorization;
    AUTO(mem_free)
    char *target =
        endpoint_format(&(struct endpoint){.host = route->host.name, .port = route->host.port});
    AUTO(buf_free) struct buf head = {0};
    buf_printf(&head, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (authorization != NULL)
        http_header_write(&head, "Proxy-Authorization", authorization);
    buf_add_text(&head, "\r\n");

    route->upstream = stream;
    stream_write(stream, head.data, head.length);
    stream_start(stream, &upstream_events, route);
    set_timer(route, WAIT_MS, on_timeout);
}

/* Connecting. */

static void try_next(struct actor *self, struct actor_timer *timer);

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    struct attempt *attempt = user;
    struct route *route = attempt->route;
    attempt->dial = NULL;
    if (stream != NULL && route->router->settings->upstream != NULL && !route->host.plain)
        ask_upstream(route, stream);
    else if (stream != NULL)
        finish(route, stream, NULL);
    else if (++route->failed == route->count)
        give_up(route, err->message);
    else
        try_next(route->router->actor, &route->timer);
}

static void try_next(struct actor *self, struct actor_timer *timer)
{
    struct route *route = CONTAINER_OF(timer, struct route, timer);
    const struct proxy_settings *settings = route->router->settings;
    if (route->started == route->count)
        return;
    struct attempt *attempt = &route->attempts[route->started++];
    struct ip_text address = ip_format(&attempt->address);
    const struct endpoint direct = {.host = address.text, .port = route->host.port};
    attempt->route = route;
    attempt->dial =
        dial_start(actor_loop(self), settings->upstream != NULL ? settings->upstream : &direct,
                   settings->origins, on_dialled, attempt);
    set_timer(route, HEAD_START_MS, try_next);
}

static void take_addresses(struct route *route, const struct resolved *resolved)
{
    const struct proxy_settings *settings = route->router->settings;
    AUTO(berth_error_clear) struct berth_error refusal = {0};
    for (size_t i = 0; i < resolved->count; i++) {
        const struct ip *address = &resolved->addresses[i];
        if (egress_guard_check(&settings->guard, route->host.name, address, &refusal) == 0)
            route->attempts[route->count++].address = *address;
    }
    if (settings->upstream != NULL)
        route->count = refusal.reason == NULL ? 1 : 0;

    if (route->count > 0)
        try_next(route->router->actor, &route->timer);
    else
        finish(route, NULL, refusal.reason != NULL ? &refusal : &resolved->err);
}

/* Looking up. One answer serves every route that is waiting for that name. */

static void lookup_clear(struct message *message)
{
    struct lookup *lookup = (struct lookup *)message;
    mem_free(&lookup->name);
    berth_error_clear(&lookup->resolved.err);
}

const struct message_type router_lookup_type = {
    .name = "router_lookup",
    .size = sizeof(struct lookup),
    .clear = lookup_clear,
    .urgent = true,
};

static void look_up(void *job)
{
    struct lookup *lookup = job;
    lookup->resolver->resolve(lookup->resolver, lookup->name, &lookup->resolved);
}

static const char **slot_of(struct router *router, const char *name)
{
    for (size_t i = 0; i < ROUTER_LOOKUPS; i++)
        if (text_equal(router->looking[i], name))
            return &router->looking[i];
    return NULL;
}

static void start_lookups(struct router *router)
{
    list_each(node, &router->waiting) {
        const char *name = CONTAINER_OF(node, struct route, waiting)->host.name;
        const char **slot = slot_of(router, NULL);
        if (slot == NULL || slot_of(router, name) != NULL)
            continue;
        struct lookup *lookup = message_new(&router_lookup_type);
        lookup->resolver = router->settings->resolver;
        *slot = lookup->name = mem_strdup(name);
        actor_work(router->actor, look_up, lookup);
    }
}

void router_looked_up(struct router *router, void *message)
{
    const struct lookup *lookup = message;
    *slot_of(router, lookup->name) = NULL;
    list_each(node, &router->waiting) {
        struct route *route = CONTAINER_OF(node, struct route, waiting);
        if (text_equal(route->host.name, lookup->name)) {
            list_remove(&router->waiting, node);
            take_addresses(route, &lookup->resolved);
        }
    }
    start_lookups(router);
}

static void take_own_address(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct route *route = CONTAINER_OF(timer, struct route, timer);
    take_addresses(route,
                   &(struct resolved){.addresses = {route->attempts[0].address}, .count = 1});
}

struct route *route_start(struct router *router, const struct egress_host *host, route_done *done,
                          void *user)
{
    struct route *route = mem_zalloc(sizeof *route);
    *route = (struct route){.router = router, .host = *host, .done = done, .user = user};
    http_reader_init(&route->reader, HTTP_RESPONSE);
    if (ip_parse(host->name, &route->attempts[0].address)) {
        set_timer(route, 0, take_own_address);
        return route;
    }
    set_timer(route, WAIT_MS, on_timeout);
    list_append(&router->waiting, &route->waiting);
    start_lookups(router);
    return route;
}
