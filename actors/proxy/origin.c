/* The life of one connection to an origin. */
#include "actors/proxy/state.h"

void origin_close(struct client *client)
{
    route_cancel(mem_take(&client->route));
    stream_close(mem_take(&client->origin));
    http_reader_free(&client->responses);
    buf_free(&client->to_origin);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct client *client = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    client->exchange.reused = false;
    while (client->phase == CLIENT_EXCHANGING && !inflater_is_busy(client->exchange.inflater)) {
        enum http_piece piece = http_reader_next(&client->responses, &bytes, &length, &err);
        if (piece == HTTP_PIECE_NONE)
            break;
        if (piece == HTTP_PIECE_BROKEN)
            answer_fail(client, BERTH_REASON_BAD_RESPONSE, err.message);
        else
            answer_take(client, piece);
    }
    if (length > 0 && (client->phase == CLIENT_JOINING || client->phase == CLIENT_EXCHANGING))
        stream_unread(client->origin, bytes, length);
    else if (length > 0)
        origin_close(client); /* Nobody asked for these. */
    client_settle(client);
}

void origin_proceed(struct client *client)
{
    answer_inflate(client);
    on_data(client, "", 0);
}

/* The client sees the same ending that the proxy saw. `err` is NULL for an orderly one. */
static void take_loss(struct client *client, const struct berth_error *err)
{
    const struct exchange *exchange = &client->exchange;
    if (exchange->answering && http_reader_ends_at_close(&client->responses)) {
        answer_take(client, HTTP_PIECE_END);
        if (err != NULL)
            client->phase = CLIENT_BREAKING;
    } else if (exchange->reused) {
        /* It closed an idle connection as the request left. Only the client may try again. */
        client->phase = CLIENT_CLOSING;
    } else if (err != NULL && berth_error_is(err, BERTH_REASON_TLS)) {
        answer_fail(client, BERTH_REASON_TLS, err->message);
    } else {
        answer_fail(client, BERTH_REASON_BAD_RESPONSE,
                    "the connection ended before the answer did");
    }
}

static void on_failed(void *user, const struct berth_error *err)
{
    struct client *client = user;
    if (client->phase == CLIENT_EXCHANGING)
        take_loss(client, err);
    origin_close(client);
    client_settle(client);
}

static void on_end(void *user)
{
    on_failed(user, NULL);
}

static void on_drained(void *user)
{
    client_settle(user);
}

static const struct stream_events events = {
    .data = on_data,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

static void take_stream(struct client *client, struct stream *stream)
{
    const struct tls *tls = client->proxy->settings->origins;
    client_record(client, PROXY_ALLOWED, NULL);
    client->origin = stream;
    if (client->phase == CLIENT_TUNNELLING) {
        buf_add_text(&client->to_client, CLIENT_ESTABLISHED);
        client->phase = CLIENT_JOINING;
        return;
    }
    if (!client->host.plain)
        client->origin = tls->wrap(tls, stream, client->host.name);
    http_reader_init(&client->responses, HTTP_RESPONSE);
    stream_start(client->origin, &events, client);
}

static void on_routed(void *user, struct stream *stream, const struct berth_error *err)
{
    struct client *client = user;
    client->route = NULL;
    if (stream != NULL)
        take_stream(client, stream);
    else if (berth_error_is(err, BERTH_REASON_PRIVATE_ADDRESS))
        client_stop(client, PROXY_REFUSED, err);
    else
        client_stop(client, PROXY_FAILED, err);
    client_settle(client);
}

void origin_open(struct client *client)
{
    client->exchange.reused = client->origin != NULL;
    if (client->exchange.reused) {
        client_record(client, PROXY_ALLOWED, NULL);
        return;
    }
    client->exchange.undecided = true;
    client->route = route_start(&client->proxy->router, &client->host, on_routed, client);
}
