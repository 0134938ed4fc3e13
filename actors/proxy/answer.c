/* From the origin to the sandbox: passing an answer on, redacted. */
#include "actors/proxy/state.h"

#include <string.h>
#include <strings.h>

#include "actors/proxy/forward.h"
#include "runtime/base/text.h"
#include "runtime/http/framing.h"

enum {
    INFLATED_PIECE = 16 << 10,
    PIECES_A_TURN = 16,
};

void answer_fail(struct client *client, const char *reason, const char *what)
{
    AUTO(berth_error_clear) struct berth_error why = {0};
    berth_fail(&why, reason, "%s: %s", egress_host_format(&client->host).text, what);
    client_stop(client, PROXY_FAILED, &why);
}

/* The head. */

/* Writes all that the origin chose. What frames the body follows, out of redaction's reach. */
static void begin_head(struct client *client, const char *const *except)
{
    const struct http_head *head = &client->responses.head;
    const struct egress_range *range = &client->exchange.range;
    struct buf *out = &client->to_client;
    bool past_end = range->trims && range->left == 0;
    int status = past_end ? 416 : head->status;
    buf_add_text(out, "HTTP/1.1 ");
    buf_add_text(out, text_decimal((uint64_t)status).text);
    buf_add_char(out, ' ');

    size_t start = out->length;
    buf_add_text(out, past_end ? "Range Not Satisfiable" : head->target);
    buf_add_text(out, "\r\n");
    forward_headers(out, head, except);
    if (head->status == 101)
        http_header_write(out, "Upgrade", http_header_get(head->headers, "Upgrade"));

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
        answer_fail(client, BERTH_REASON_BAD_RESPONSE, "it switched protocols out of turn");
        return;
    }
    begin_head(client, (const char *[]){NULL});
    buf_add_text(&client->to_client, "Connection: Upgrade\r\n\r\n");
    exchange->websocket = http_header_has(head->headers, "Upgrade", "websocket");
    client->phase = CLIENT_JOINING;
}

/* It was asked not to compress, but some origins keep their files that way. */
static int prepare_inflating(struct client *client, struct berth_error *err)
{
    const struct http_head *head = &client->responses.head;
    struct exchange *exchange = &client->exchange;
    for (const struct http_header *header = head->headers; header->name != NULL; header++) {
        if (strcasecmp(header->name, "Content-Encoding") != 0 || header->value[0] == '\0' ||
            strcasecmp(header->value, "identity") == 0)
            continue;
        if (exchange->inflater != NULL || head->status == 206 ||
            (exchange->inflater = inflater_new(header->value)) == NULL)
            return berth_fail(err, BERTH_REASON_BAD_RESPONSE,
                              "it compressed its answer unasked, and not as a whole with gzip or "
                              "deflate, so no secret in it could be redacted");
    }
    return 0;
}

/* Some APIs number the pages of a list with ranges, in units of their own. */
static bool is_in_bytes(const struct client *client)
{
    const struct http_head *head = &client->responses.head;
    const char *range = http_header_get(head->headers, "Content-Range");
    return head->status == 206 &&
           (client->exchange.range.asked || (range != NULL && strcasestr(range, "bytes") != NULL) ||
            http_header_has(head->headers, "Content-Type", "multipart/byteranges"));
}

/* `part` is the Content-Range of a body that is trimmed. */
static void write_final_head(struct client *client, const char *part)
{
    static const char *const of_the_body[] = {"Accept-Ranges", "Content-Encoding", "Content-Range",
                                              "Content-MD5",   "Content-Digest",   NULL};
    const struct exchange *exchange = &client->exchange;
    struct buf *out = &client->to_client;
    bool reshaped = part != NULL || exchange->inflater != NULL;
    begin_head(client, reshaped ? of_the_body : (const char *[]){NULL});
    if (part != NULL) {
        http_header_write(out, "Content-Range", part);
        http_write_framing(out, exchange->range.left);
    } else if (!reshaped || exchange->response_chunked) {
        forward_framing(out, &client->responses.head, exchange->response_chunked);
    }
    buf_add_text(out, exchange->keep_client ? "\r\n" : "Connection: close\r\n\r\n");
}

static int take_final_head(struct client *client, struct berth_error *err)
{
    const struct http_head *head = &client->responses.head;
    struct exchange *exchange = &client->exchange;
    bool has_body = head->body_length != 0 && !text_equal(exchange->method, "HEAD");
    if (exchange->knows_secret && has_body && prepare_inflating(client, err) < 0)
        return -1;
    AUTO(mem_free) char *part = NULL;
    if (exchange->knows_secret && is_in_bytes(client)) {
        const char *sent = http_header_get(head->headers, "Content-Range");
        if ((part = egress_range_narrow(&exchange->range, sent, err)) == NULL)
            return -1;
    }
    if (!has_body)
        http_reader_skip_body(&client->responses);

    bool until_close = has_body && http_reader_ends_at_close(&client->responses);
    bool length_known = exchange->inflater == NULL && head->body_length != HTTP_UNKNOWN_LENGTH;
    exchange->response_chunked =
        has_body && !length_known && part == NULL && !until_close && !exchange->legacy;
    exchange->keep_origin = head->keep_alive;
    exchange->keep_client &= exchange->request_done && !until_close;
    exchange->answering = true;
    write_final_head(client, part);
    return 0;
}

static void take_head(struct client *client)
{
    const struct http_head *head = &client->responses.head;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (head->status < 100) {
        answer_fail(client, BERTH_REASON_BAD_RESPONSE, "its status is below 100");
    } else if (forward_check(head, &err) < 0 ||
               (head->status >= 200 && take_final_head(client, &err) < 0)) {
        answer_fail(client, BERTH_REASON_BAD_RESPONSE, err.message);
    } else if (head->status == 101) {
        take_upgrade(client);
    } else if (head->status < 200 && !client->exchange.legacy) {
        begin_head(client, (const char *[]){NULL});
        buf_add_text(&client->to_client, "\r\n");
    }
}

/* The body. */

static void pass_on(struct client *client, struct redacted safe)
{
    egress_range_trim(&client->exchange.range, &safe.bytes, &safe.length);
    forward_body(&client->to_client, client->stream, client->exchange.response_chunked, safe.bytes,
                 safe.length);
}

void answer_inflate(struct client *client)
{
    struct inflater *inflater = client->exchange.inflater;
    AUTO(berth_error_clear) struct berth_error err = {0};
    for (int i = 0; i < PIECES_A_TURN && inflater_is_busy(inflater); i++) {
        if (stream_is_full(client->stream) ||
            client->to_client.length >= (size_t)PIECES_A_TURN * INFLATED_PIECE)
            return;
        char piece[INFLATED_PIECE];
        size_t length;
        if (inflater_read(inflater, piece, sizeof piece, &length, &err) < 0) {
            answer_fail(client, err.reason, err.message);
            return;
        }
        pass_on(client, redactor_feed(&client->redactor, piece, length));
    }
}

static void take_data(struct client *client, const char *bytes, size_t length)
{
    if (client->exchange.inflater == NULL) {
        pass_on(client, redactor_feed(&client->redactor, bytes, length));
        return;
    }
    inflater_feed(client->exchange.inflater, bytes, length);
    answer_inflate(client);
}

static void take_end(struct client *client)
{
    const struct exchange *exchange = &client->exchange;
    if (exchange->inflater != NULL && !inflater_is_whole(exchange->inflater)) {
        answer_fail(client, BERTH_REASON_BAD_RESPONSE, "its compressed answer was cut short");
        return;
    }
    pass_on(client, redactor_finish(&client->redactor, "", 0));
    if (exchange->range.left > 0 && !text_equal(exchange->method, "HEAD")) {
        answer_fail(client, BERTH_REASON_BAD_RESPONSE, "it sent less than its Content-Range says");
        return;
    }
    if (exchange->response_chunked)
        buf_add_text(&client->to_client, HTTP_LAST_CHUNK);
    if (!exchange->keep_origin)
        origin_close(client);
    if (exchange->keep_client)
        client_await(client);
    else
        client->phase = CLIENT_CLOSING;
}

void answer_take(struct client *client, enum http_piece piece)
{
    if (piece == HTTP_PIECE_HEAD)
        take_head(client);
    else if (piece == HTTP_PIECE_DATA)
        take_data(client, client->responses.data, client->responses.data_length);
    else if (client->exchange.answering)
        take_end(client);
}

void answer_take_upgraded(void *user, struct stream *to, const char *bytes, size_t length)
{
    struct client *client = user;
    if (!client->exchange.websocket) {
        struct redacted safe = redactor_finish(&client->redactor, bytes, length);
        stream_write(to, safe.bytes, safe.length);
        return;
    }
    frames_use(&client->frames, client->redactor.matcher);
    frames_redact(&client->frames, bytes, length, &client->to_client);
    stream_write(to, client->to_client.data, client->to_client.length);
    buf_truncate(&client->to_client, 0);
}
