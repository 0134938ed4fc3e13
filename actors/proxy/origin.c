/* From the origin to the sandbox: passing an answer on, redacted. */
#include "actors/proxy/state.h"

#include <stdio.h>
#include <strings.h>

#include "actors/proxy/forward.h"
#include "runtime/base/text.h"
#include "runtime/http/framing.h"

void origin_close(struct client *client)
{
    route_cancel(mem_take(&client->route));
    stream_close(mem_take(&client->origin));
    http_reader_free(&client->responses);
    buf_free(&client->to_origin);
}

static void fail(struct client *client, const char *reason, const char *what)
{
    AUTO(berth_error_clear) struct berth_error why = {0};
    berth_fail(&why, reason, "%s: %s", egress_host_format(&client->host).text, what);
    client_stop(client, PROXY_FAILED, &why);
}

static bool is_compressed(const struct http_head *head)
{
    for (const struct http_header *header = head->headers; header->name != NULL; header++)
        if (strcasecmp(header->name, "Content-Encoding") == 0 && header->value[0] != '\0' &&
            strcasecmp(header->value, "identity") != 0)
            return true;
    return false;
}

static void write_head(struct client *client)
{
    const struct http_head *head = &client->responses.head;
    const struct exchange *exchange = &client->exchange;
    struct buf *out = &client->to_client;
    size_t start = out->length;

    char line[sizeof "HTTP/1.1 -2147483648 "];
    snprintf(line, sizeof line, "HTTP/1.1 %d ", head->status);
    buf_add_text(out, line);
    buf_add_text(out, head->target);
    buf_add_text(out, "\r\n");
    forward_headers(out, head, (const char *[]){NULL});
    if (head->status == 101) {
        http_header_write(out, "Connection", "Upgrade");
        http_header_write(out, "Upgrade", http_header_get(head->headers, "Upgrade"));
    } else if (head->status >= 200) {
        forward_framing(out, head, exchange->response_chunked);
        if (!exchange->keep_client)
            http_header_write(out, "Connection", "close");
    }
    buf_add_text(out, "\r\n");

    const char *text = out->data + start;
    struct redacted safe = redactor_finish(&client->redactor, text, out->length - start);
    if (safe.bytes != text) {
        buf_truncate(out, start);
        buf_add(out, safe.bytes, safe.length);
    }
}

static void take_upgrade(struct client *client)
{
    const struct http_head *head = &client->responses.head;
    struct exchange *exchange = &client->exchange;
    if (!exchange->upgrade || !exchange->request_done || !head->upgrade ||
        http_header_get(head->headers, "Upgrade") == NULL) {
        fail(client, BERTH_REASON_BAD_RESPONSE, "it switched protocols out of turn");
        return;
    }
    write_head(client);
    exchange->websocket = http_header_has(head->headers, "Upgrade", "websocket");
    client->phase = CLIENT_JOINING;
}

static void take_final_head(struct client *client)
{
    const struct http_head *head = &client->responses.head;
    struct exchange *exchange = &client->exchange;
    bool has_body = head->body_length != 0 && !text_equal(exchange->method, "HEAD");
    if (has_body && exchange->knows_secret && is_compressed(head)) {
        fail(client, BERTH_REASON_BAD_RESPONSE,
             "it compressed its answer unasked, so no secret in it could be redacted");
        return;
    }
    if (!has_body)
        http_reader_skip_body(&client->responses);

    bool until_close = has_body && http_reader_ends_at_close(&client->responses);
    exchange->response_chunked =
        has_body && head->body_length == HTTP_UNKNOWN_LENGTH && !until_close && !exchange->legacy;
    exchange->keep_origin = head->keep_alive;
    exchange->keep_client &= exchange->request_done && !until_close;
    exchange->answering = true;
    write_head(client);
}

static void take_head(struct client *client)
{
    const struct http_head *head = &client->responses.head;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (forward_check(head, &err) < 0)
        fail(client, BERTH_REASON_BAD_RESPONSE, err.message);
    else if (head->status == 101)
        take_upgrade(client);
    else if (head->status >= 200)
        take_final_head(client);
    else if (!client->exchange.legacy)
        write_head(client);
}

static void pass_on(struct client *client, struct redacted safe)
{
    forward_body(&client->to_client, client->stream, client->exchange.response_chunked, safe.bytes,
                 safe.length);
}

static void take_end(struct client *client)
{
    const struct exchange *exchange = &client->exchange;
    pass_on(client, redactor_finish(&client->redactor, "", 0));
    if (exchange->response_chunked)
        buf_add_text(&client->to_client, HTTP_LAST_CHUNK);
    if (!exchange->keep_origin)
        origin_close(client);
    if (exchange->keep_client)
        client_await(client);
    else
        client->phase = CLIENT_CLOSING;
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct client *client = user;
    struct http_reader *reader = &client->responses;
    AUTO(berth_error_clear) struct berth_error err = {0};
    client->exchange.reused = false;
    while (client->phase == CLIENT_EXCHANGING) {
        enum http_piece piece = http_reader_next(reader, &bytes, &length, &err);
        if (piece == HTTP_PIECE_NONE)
            break;
        if (piece == HTTP_PIECE_BROKEN)
            fail(client, BERTH_REASON_BAD_RESPONSE, err.message);
        else if (piece == HTTP_PIECE_HEAD)
            take_head(client);
        else if (piece == HTTP_PIECE_DATA)
            pass_on(client, redactor_feed(&client->redactor, reader->data, reader->data_length));
        else if (client->exchange.answering)
            take_end(client);
    }
    if (client->phase == CLIENT_JOINING)
        stream_unread(client->origin, bytes, length);
    else if (length > 0)
        origin_close(client); /* Nobody asked for these. */
    client_settle(client);
}

/* The client sees the same ending that the proxy saw. `err` is NULL for an orderly one. */
static void take_loss(struct client *client, const struct berth_error *err)
{
    const struct exchange *exchange = &client->exchange;
    if (exchange->answering && http_reader_ends_at_close(&client->responses)) {
        take_end(client);
        client->phase = err == NULL ? CLIENT_CLOSING : CLIENT_BREAKING;
    } else if (exchange->reused) {
        /* It closed an idle connection as the request left. Only the client may try again. */
        client->phase = CLIENT_CLOSING;
    } else if (err != NULL && berth_error_is(err, BERTH_REASON_TLS)) {
        fail(client, BERTH_REASON_TLS, err->message);
    } else {
        fail(client, BERTH_REASON_BAD_RESPONSE, "the connection ended before the answer did");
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
