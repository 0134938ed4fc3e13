#include "runtime/http/connection.h"

#include <stdio.h>
#include <string.h>

#include "runtime/http/framing.h"

#define JSON_TYPE "application/json"

static const char *phrase_of(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {101, "Switching Protocols"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
    };
    for (size_t i = 0; i < COUNT(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

/* Writes the head, and `body` with it. `length` is what the head declares. */
static void write_head(struct connection *connection, int status, const char *content_type,
                       int64_t length, struct iovec body)
{
    struct exchange *exchange = &connection->exchange;
    const struct http_request *request = &connection->request;
    struct buf *headers = &exchange->headers;
    if (exchange->bad_header ||
        (content_type != NULL && !http_header_write(headers, "Content-Type", content_type))) {
        exchange->bad_header = false;
        buf_truncate(headers, 0);
        respond_write_error(connection, 500, BERTH_REASON_INTERNAL,
                            "the answer had a header that HTTP cannot carry");
        exchange->muted = true;
        return;
    }
    bool bodiless = status < 200 || status == 204 || status == 304;
    exchange->begun = true;
    exchange->muted = bodiless || strcmp(request->method, "HEAD") == 0;
    exchange->chunked = length == HTTP_UNKNOWN_LENGTH && !connection->reader.head.legacy;
    exchange->owed = length;
    /* What is left of an unread body must not be taken for the next request. */
    exchange->last |= request->body_length != 0 && exchange->body != BODY_READ;

    if (!bodiless && (exchange->chunked || length >= 0))
        http_write_framing(headers, length);
    if (exchange->last && status != 101)
        http_header_write(headers, "Connection", "close");
    buf_add_text(headers, "\r\n");

    char line[64];
    int line_length = snprintf(line, sizeof line, "HTTP/1.1 %d %s\r\n", status, phrase_of(status));
    const struct iovec parts[] = {
        {line, (size_t)line_length}, {headers->data, headers->length}, body};
    stream_write_parts(connection->stream, parts, exchange->muted ? 2 : 3);
    if (connection->server->options.answered != NULL)
        connection->server->options.answered(connection->server->options.user, request->label,
                                             status);
}

static void write_json(struct connection *connection, int status, const json_t *body)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, body);
    buf_add_char(&text, '\n');
    write_head(connection, status, JSON_TYPE, (int64_t)text.length,
               (struct iovec){text.data, text.length});
}

void respond_write_error(struct connection *connection, int status, const char *reason,
                         const char *message)
{
    AUTO(json_drop)
    json_t *body = json_pack("{s:{s:o, s:o}}", "error", "reason", json_text(reason), "message",
                             json_text(message));
    write_json(connection, status, body);
}

/* The request's connection, if it is still to be answered. */
static struct connection *unanswered(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    return connection->phase == CONNECTION_BUSY && !connection->exchange.begun ? connection : NULL;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    struct connection *connection = unanswered(request);
    if (connection != NULL && !http_header_write(&connection->exchange.headers, name, value))
        connection->exchange.bad_header = true;
}

void http_abort(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    if (connection->phase == CONNECTION_BUSY)
        connection_close(connection);
}

/* For a whole answer. If another has begun, all that can be done is to cut that one short. */
static struct connection *unanswered_or_abort(struct http_request *request)
{
    struct connection *connection = unanswered(request);
    if (connection == NULL)
        http_abort(request);
    return connection;
}

void http_respond(struct http_request *request, int status, const char *content_type,
                  const void *body, size_t length)
{
    struct connection *connection = unanswered_or_abort(request);
    if (connection == NULL)
        return;
    write_head(connection, status, content_type, (int64_t)length,
               (struct iovec){(void *)body, length});
    connection_finish(connection);
}

void http_respond_json(struct http_request *request, int status, const json_t *body)
{
    struct connection *connection = unanswered_or_abort(request);
    if (connection == NULL)
        return;
    write_json(connection, status, body);
    connection_finish(connection);
}

void http_respond_error(struct http_request *request, int status, const char *reason,
                        const char *format, ...)
{
    struct connection *connection = unanswered_or_abort(request);
    if (connection == NULL)
        return;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    respond_write_error(connection, status, reason, message);
    connection_finish(connection);
}

void http_respond_begin(struct http_request *request, int status, const char *content_type,
                        int64_t length)
{
    struct connection *connection = unanswered(request);
    if (connection != NULL)
        write_head(connection, status, content_type, length, (struct iovec){0});
}

void http_respond_write(struct http_request *request, const void *bytes, size_t length)
{
    struct connection *connection = connection_of(request);
    struct exchange *exchange = &connection->exchange;
    if (connection->phase != CONNECTION_BUSY || exchange->muted || length == 0)
        return;
    if (exchange->chunked) {
        struct http_chunk chunk;
        http_chunk_init(&chunk, bytes, length);
        stream_write_parts(connection->stream, chunk.parts, COUNT(chunk.parts));
    } else if (exchange->owed == HTTP_UNKNOWN_LENGTH) {
        stream_write(connection->stream, bytes, length);
    } else if (length <= (uint64_t)exchange->owed) {
        exchange->owed -= (int64_t)length;
        stream_write(connection->stream, bytes, length);
    } else {
        /* The excess would be read as another answer. */
        exchange->muted = exchange->last = true;
    }
}

bool http_respond_is_full(const struct http_request *request)
{
    const struct connection *connection = connection_of(request);
    return connection->phase == CONNECTION_BUSY && stream_is_full(connection->stream);
}

void http_respond_end(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    struct exchange *exchange = &connection->exchange;
    if (connection->phase != CONNECTION_BUSY)
        return;
    if (!exchange->muted && exchange->chunked)
        stream_write(connection->stream, HTTP_LAST_CHUNK, strlen(HTTP_LAST_CHUNK));
    exchange->last |= !exchange->muted && exchange->owed > 0;
    connection_finish(connection);
}

struct stream *http_upgrade(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    http_add_header(request, "Connection", "Upgrade");
    http_add_header(request, "Upgrade", request->upgrade);
    write_head(connection, 101, NULL, 0, (struct iovec){0});

    struct stream *stream = mem_take(&connection->stream);
    stream_release(stream);
    stream_unread(stream, buf_text(&connection->input) + connection->parsed,
                  connection->input.length - connection->parsed);
    connection_close(connection);
    return stream;
}
