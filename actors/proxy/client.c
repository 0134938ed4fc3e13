/* The life of one connection from the sandbox. */
#include "actors/proxy/state.h"

#include <netinet/tcp.h>
#include <stdlib.h>

#include "actors/proxy/forward.h"
#include "runtime/base/text.h"
#include "runtime/base/wall_clock.h"

enum {
    IDLE_MS = 120000, /* Until a request's head is whole. */
    LINGER_MS = 2000, /* Closing on unread input would make the kernel drop our last answer. */
    EARLY_BYTES = 64 << 10, /* Of a request, taken before its origin is reached. */
};

static void forget_exchange(struct client *client)
{
    free(client->exchange.path);
    free(client->exchange.connection);
    inflater_free(client->exchange.inflater);
    client->exchange = (struct exchange){0};
}

void client_free(struct client *client)
{
    list_remove(&client->proxy->clients, &client->node);
    proxy_send_gathered(client->proxy); /* Its sandbox may be ending. */
    proxy_pace(client->proxy);
    actor_timer_stop(&client->timer);
    origin_close(client);
    splice_close(client->splice);
    stream_close(client->stream);
    http_reader_free(&client->requests);
    buf_free(&client->to_client);
    redactor_free(&client->redactor);
    frames_free(&client->frames);
    forget_exchange(client);
    free(client);
}

static void end_now(struct client *client)
{
    client->phase = CLIENT_OVER;
    client_settle(client);
}

static void on_timer(struct actor *self UNUSED, struct actor_timer *timer)
{
    end_now(CONTAINER_OF(timer, struct client, timer));
}

static void end_after(struct client *client, int64_t delay_ms)
{
    struct actor *actor = client->proxy->actor;
    if (!actor_timer_running(&client->timer) && stream_queued(client->stream) == 0)
        actor_timer_start(actor, &client->timer, actor_now(actor) + delay_ms, on_timer);
}

void client_await(struct client *client)
{
    forget_exchange(client);
    client->phase = CLIENT_AWAITING;
}

void client_stop(struct client *client, enum proxy_verdict verdict, const struct berth_error *why)
{
    client_record(client, verdict, why);
    actor_timer_stop(&client->timer);
    client->phase = client->exchange.answering ? CLIENT_BREAKING : CLIENT_CLOSING;
    if (!client->exchange.answering)
        forward_error(&client->to_client, why, !text_equal(client->exchange.method, "HEAD"));
}

/* Reading. */

static bool takes_input(const struct client *client)
{
    if (client->phase == CLIENT_AWAITING)
        return !proxy_is_ahead(client->proxy);
    return client->phase == CLIENT_EXCHANGING && !client->exchange.request_done;
}

static bool discards_input(const struct client *client)
{
    return client->phase >= CLIENT_CLOSING;
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct client *client = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    while (takes_input(client)) {
        enum http_piece piece = http_reader_next(&client->requests, &bytes, &length, &err);
        if (piece == HTTP_PIECE_NONE)
            break;
        if (piece == HTTP_PIECE_BROKEN)
            client_stop(client, PROXY_REFUSED, &err);
        else
            request_take(client, piece);
    }
    client->withheld = length > 0 && !discards_input(client);
    if (client->withheld)
        stream_unread(client->stream, bytes, length);
    client_settle(client);
}

/* A client that hangs up before its answer is whole has given up on it. */
static void on_end(void *user)
{
    struct client *client = user;
    client->ended = true;
    if (client->phase == CLIENT_AWAITING)
        client->phase = CLIENT_CLOSING;
    else if (!discards_input(client))
        client->phase = CLIENT_OVER;
    client_settle(client);
}

static void on_drained(void *user)
{
    client_settle(user);
}

static void on_failed(void *user, const struct berth_error *err)
{
    struct client *client = user;
    if (berth_error_is(err, BERTH_REASON_TLS) && !discards_input(client)) {
        AUTO(berth_error_clear) struct berth_error why = {0};
        berth_fail(&why, err->reason,
                   "a program in the sandbox broke off with the proxy for %s (%s); it must speak "
                   "TLS and trust the sandbox's CA",
                   egress_host_format(&client->host).text, err->message);
        client_record(client, PROXY_FAILED, &why);
    }
    end_now(client);
}

static const struct stream_events events = {
    .data = on_data,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

void client_accept(struct proxy *proxy, int fd)
{
    /* Whoever made the listening socket may not have asked for this. A Unix one has no need. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct stream *stream = stream_open(actor_loop(proxy->actor), fd);
    if (stream == NULL)
        return;
    struct client *client = mem_zalloc(sizeof *client);
    *client = (struct client){.proxy = proxy, .stream = stream, .redactor.keep_length = true};
    http_reader_init(&client->requests, HTTP_REQUEST);
    list_append(&proxy->clients, &client->node);
    stream_start(stream, &events, client);
    client_settle(client);
}

/* Settling. */

static void flush(struct buf *outbox, struct stream *stream)
{
    if (stream == NULL || outbox->length == 0)
        return;
    stream_write(stream, outbox->data, outbox->length);
    buf_truncate(outbox, 0);
}

static void greet(struct client *client)
{
    struct proxy *proxy = client->proxy;
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct tls *tls = NULL;
    if (!client->host.plain) {
        tls = authority_serve(proxy->authority, client->host.name, wall_clock_ms(), &err);
        if (tls == NULL) {
            client_stop(client, PROXY_FAILED, &err);
            return;
        }
    }
    buf_add_text(&client->to_client, CLIENT_ESTABLISHED);
    flush(&client->to_client, client->stream);
    if (tls != NULL) {
        client->stream = tls->wrap(tls, client->stream, NULL);
        stream_start(client->stream, &events, client);
    }
    http_reader_free(&client->requests);
    http_reader_init(&client->requests, HTTP_REQUEST);
    client->pinned = true;
    client_await(client);
}

static void on_spliced(void *user, const struct berth_error *err UNUSED)
{
    struct client *client = user;
    client->splice = NULL;
    end_now(client);
}

static void join(struct client *client)
{
    client->phase = CLIENT_JOINED;
    client->splice =
        splice_start(mem_take(&client->stream), mem_take(&client->origin), on_spliced, client);
    if (!client->exchange.tunnel)
        splice_filter(client->splice, answer_take_upgraded);
}

static void set_reading(struct stream *stream, bool reading)
{
    if (reading)
        stream_resume(stream);
    else
        stream_pause(stream);
}

static void on_turn(struct actor *self UNUSED, struct actor_timer *timer)
{
    origin_proceed(CONTAINER_OF(timer, struct client, timer));
}

static void pace_origin(struct client *client)
{
    struct actor *actor = client->proxy->actor;
    bool has_room = client->phase != CLIENT_EXCHANGING || !stream_is_full(client->stream);
    bool inflating = inflater_is_busy(client->exchange.inflater);
    set_reading(client->origin, has_room && !inflating);
    /* A millisecond later, so that the thread's other connections have their turn. */
    if (has_room && inflating && !actor_timer_running(&client->timer))
        actor_timer_start(actor, &client->timer, actor_now(actor) + 1, on_turn);
}

/* A client is read even while it has nothing to say, so that its leaving is noticed. */
static void pace(struct client *client)
{
    bool origin_is_full = client->origin != NULL ? stream_is_full(client->origin)
                                                 : client->to_origin.length >= EARLY_BYTES;
    set_reading(client->stream, takes_input(client) ? !origin_is_full : !client->withheld);
    if (client->origin != NULL)
        pace_origin(client);
    if (client->phase == CLIENT_AWAITING)
        end_after(client, IDLE_MS);
}

static void wind_down(struct client *client)
{
    bool orderly = client->phase == CLIENT_CLOSING;
    origin_close(client);
    stream_resume(client->stream);
    if (orderly)
        stream_end(client->stream);
    if (stream_queued(client->stream) == 0 && (client->ended || !orderly))
        client->phase = CLIENT_OVER;
    else
        end_after(client, LINGER_MS);
}

void client_settle(struct client *client)
{
    if (client->phase == CLIENT_GREETING)
        greet(client);
    if (client->phase < CLIENT_CLOSING)
        flush(&client->to_origin, client->origin);
    if (client->phase != CLIENT_OVER)
        flush(&client->to_client, client->stream);

    if (client->phase == CLIENT_JOINING)
        join(client);
    else if (client->phase == CLIENT_CLOSING || client->phase == CLIENT_BREAKING)
        wind_down(client);
    else if (client->phase < CLIENT_JOINING)
        pace(client);
    if (client->phase != CLIENT_OVER)
        return;

    if (client->exchange.undecided) {
        AUTO(berth_error_clear) struct berth_error why = {0};
        berth_fail(&why, BERTH_REASON_GONE, "the client left before %s was reached",
                   egress_host_format(&client->host).text);
        client_record(client, PROXY_FAILED, &why);
    }
    client_free(client);
}
