#include "runtime/http/connection.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/io/socket.h"

enum {
    /* Reading goes on this far ahead of the parser, so that a client's leaving is noticed. */
    READ_AHEAD = 64 << 10,
    SMALL_BODY = 64 << 10, /* There is always room for one. */
};

static const struct http_request_events no_events = {0};

static void pump(struct connection *connection);

static void clear_exchange(struct connection *connection)
{
    buf_free(&connection->request.body);
    buf_free(&connection->exchange.headers);
    connection->exchange = (struct exchange){.events = &no_events};
    connection->request.label = NULL;
    connection->request.method = "";
}

static void on_closed(uv_handle_t *timer)
{
    struct connection *connection = timer->data;
    clear_exchange(connection);
    http_reader_free(&connection->reader);
    buf_free(&connection->input);
    free(connection);
}

static void stop_gathering(struct connection *connection)
{
    connection->server->gathered -= connection->exchange.gathered;
    connection->exchange.gathered = 0;
}

static void append(struct connection *connection, struct list *list)
{
    connection->list = list;
    connection->listed_ms = uv_now(connection->server->loop);
    list_append(list, &connection->node);
}

void connection_enlist(struct connection *connection, struct list *list)
{
    list_remove(connection->list, &connection->node);
    append(connection, list);
}

void connection_close(struct connection *connection)
{
    if (connection->phase == CONNECTION_CLOSED)
        return;
    connection->phase = CONNECTION_CLOSED;
    stop_gathering(connection);
    list_remove(connection->list, &connection->node);
    stream_close(connection->stream);
    uv_close((uv_handle_t *)&connection->timer, on_closed);
}

/* Closes the connection under the owner's feet. */
static void lose(struct connection *connection)
{
    const struct exchange *exchange = &connection->exchange;
    bool owned = connection->phase == CONNECTION_BUSY;
    connection_close(connection);
    if (owned && exchange->events->gone != NULL)
        exchange->events->gone(exchange->user);
}

static void on_timer(uv_timer_t *timer);

static void arm_timer(struct connection *connection)
{
    uint64_t now = uv_now(connection->timer.loop);
    uint64_t due = connection->deadline_ms;
    if (due == 0)
        uv_timer_stop(&connection->timer);
    else
        uv_timer_start(&connection->timer, on_timer, due > now ? due - now : 0, 0);
}

/* Gives the client its full time for whatever it is to do next. */
static void await_client(struct connection *connection)
{
    uint64_t timeout = (uint64_t)connection->server->options.timeout_ms;
    connection->deadline_ms = uv_now(connection->timer.loop) + timeout;
    connection->queued = stream_queued(connection->stream);
}

static void on_kick(uv_timer_t *timer)
{
    pump(timer->data);
}

/* Goes on reading from the loop, unless the owner's call came from the reading itself. */
static void kick(struct connection *connection)
{
    if (!connection->pumping)
        uv_timer_start(&connection->timer, on_kick, 0, 0);
}

void connection_finish(struct connection *connection)
{
    connection->phase = connection->exchange.last ? CONNECTION_CLOSING : CONNECTION_IDLE;
    connection->head_begun = false;
    if (connection->phase == CONNECTION_CLOSING)
        stream_end(connection->stream);
    stop_gathering(connection);
    clear_exchange(connection);
    connection_enlist(connection, connection->list);
    await_client(connection);
    kick(connection);
}

void connection_refuse(struct connection *connection, int status, const struct berth_error *err)
{
    const struct exchange exchange = connection->exchange;
    if (exchange.begun) {
        lose(connection);
        return;
    }
    connection->exchange.last = true;
    if (status == 503)
        http_header_write(&connection->exchange.headers, "Retry-After", "1");
    respond_write_error(connection, status, err->reason, err->message);
    connection_finish(connection);
    if (exchange.events->gone != NULL)
        exchange.events->gone(exchange.user);
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    bool half_sent = connection->phase == CONNECTION_BUSY || connection->head_begun;
    if (stream_queued(connection->stream) < connection->queued) {
        await_client(connection); /* It is still reading an answer. */
        arm_timer(connection);
    } else if (half_sent) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        berth_fail(&err, BERTH_REASON_TIMEOUT, "the request stalled past the limit of %g s",
                   (double)connection->server->options.timeout_ms / 1000);
        connection_refuse(connection, 408, &err);
    } else {
        connection_close(connection);
    }
}

static void take_head(struct connection *connection)
{
    const struct http_head *head = &connection->reader.head;
    struct http_request *request = &connection->request;
    char *query = strchr(head->target, '?');
    if (query != NULL)
        *query++ = '\0';
    request->method = head->method;
    request->path = head->target;
    request->query = query != NULL ? query : "";
    request->headers = head->headers;
    request->body_length = head->body_length;
    bool may_upgrade = head->upgrade && head->body_length == 0;
    request->upgrade = may_upgrade ? http_header_get(head->headers, "Upgrade") : NULL;

    connection->phase = CONNECTION_BUSY;
    connection->deadline_ms = 0;
    connection_enlist(connection, connection->list);
    connection->exchange.last = !head->keep_alive || head->legacy;
    connection->server->options.request(connection->server->options.user, request);
}

static void refuse_body(struct connection *connection)
{
    size_t limit = connection->exchange.body_limit;
    bool whole_mib = limit > 0 && limit % (1 << 20) == 0;
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_TOO_LARGE, "the request's body is past the limit of %zu %s",
               whole_mib ? limit >> 20 : limit, whole_mib ? "MiB" : "bytes");
    connection_refuse(connection, 413, &err);
}

static void gather(struct connection *connection, const char *bytes, size_t length)
{
    struct http_server *server = connection->server;
    connection->exchange.gathered += length;
    server->gathered += length;
    if (server->gathered > server->options.body_room &&
        connection->exchange.gathered > SMALL_BODY) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        berth_fail(&err, BERTH_REASON_OVERLOADED,
                   "the requests that are being sent fill the server's limit of %zu MiB; try "
                   "again shortly",
                   server->options.body_room >> 20);
        connection_refuse(connection, 503, &err);
        return;
    }
    buf_add(&connection->request.body, bytes, length);
    uint64_t earned_ms = connection->deadline_ms + length;
    await_client(connection);
    if (earned_ms < connection->deadline_ms)
        connection->deadline_ms = earned_ms;
}

static void take_data(struct connection *connection, const char *bytes, size_t length)
{
    struct exchange *exchange = &connection->exchange;
    exchange->body_read += length;
    if (exchange->body_read > exchange->body_limit) {
        refuse_body(connection);
    } else if (exchange->events->data != NULL) {
        await_client(connection);
        exchange->events->data(exchange->user, bytes, length);
    } else {
        gather(connection, bytes, length);
    }
}

static void take_end(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    if (connection->phase != CONNECTION_BUSY)
        return; /* It had no body, and has been answered. */
    exchange->body = BODY_READ;
    stop_gathering(connection);
    connection->deadline_ms = 0;
    if (exchange->events->body != NULL)
        exchange->events->body(exchange->user, &connection->request);
}

/* Returns false when the input has run out. */
static bool take_piece(struct connection *connection)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct http_reader *reader = &connection->reader;
    const char *bytes = buf_text(&connection->input) + connection->parsed;
    size_t length = connection->input.length - connection->parsed;
    if (length > 0 && connection->phase == CONNECTION_IDLE && !connection->head_begun &&
        !reader->end_due) {
        connection->head_begun = true;
        await_client(connection);
    }
    enum http_piece piece = http_reader_next(reader, &bytes, &length, &err);
    connection->parsed = connection->input.length - length;

    if (piece == HTTP_PIECE_HEAD)
        take_head(connection);
    else if (piece == HTTP_PIECE_DATA)
        take_data(connection, reader->data, reader->data_length);
    else if (piece == HTTP_PIECE_END)
        take_end(connection);
    else if (piece == HTTP_PIECE_BROKEN)
        connection_refuse(connection, berth_error_is(&err, BERTH_REASON_TOO_LARGE) ? 431 : 400,
                          &err);
    return piece != HTTP_PIECE_NONE;
}

static bool wants_input(const struct connection *connection)
{
    if (connection->phase == CONNECTION_IDLE)
        return !stream_is_full(connection->stream);
    return connection->phase == CONNECTION_BUSY && connection->exchange.body == BODY_READING;
}

static bool declares_too_much(const struct connection *connection)
{
    int64_t declared = connection->request.body_length;
    return connection->phase == CONNECTION_BUSY && declared > 0 &&
           (uint64_t)declared > connection->exchange.body_limit;
}

static void pump(struct connection *connection)
{
    connection->pumping = true;
    for (bool more = true; more && wants_input(connection);) {
        if (declares_too_much(connection))
            refuse_body(connection);
        else
            more = take_piece(connection);
    }
    connection->pumping = false;
    if (connection->phase == CONNECTION_CLOSED)
        return;
    if (connection->peer_ended &&
        (connection->phase == CONNECTION_BUSY || stream_queued(connection->stream) == 0)) {
        lose(connection);
        return;
    }

    if (connection->phase == CONNECTION_CLOSING || connection->parsed == connection->input.length)
        buf_free(&connection->input);
    else
        buf_consume(&connection->input, connection->parsed);
    connection->parsed = 0;
    if (connection->input.length < READ_AHEAD)
        stream_resume(connection->stream);
    else
        stream_pause(connection->stream);
    arm_timer(connection);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct connection *connection = user;
    buf_add(&connection->input, bytes, length);
    pump(connection);
}

static void on_end(void *user)
{
    struct connection *connection = user;
    connection->peer_ended = true;
    pump(connection);
}

static void on_drained(void *user)
{
    struct connection *connection = user;
    const struct exchange *exchange = &connection->exchange;
    if (connection->phase != CONNECTION_BUSY) {
        await_client(connection);
        pump(connection);
    } else if (exchange->begun && exchange->events->drained != NULL) {
        exchange->events->drained(exchange->user);
    }
}

static void on_failed(void *user, const struct berth_error *err UNUSED)
{
    lose(user);
}

static const struct stream_events connection_events = {
    .data = on_data,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

void connection_open(struct http_server *server, int fd)
{
    const struct tls *tls = server->options.tls;
    uid_t uid;
    int64_t peer_uid = socket_peer_uid(fd, &uid) ? (int64_t)uid : -1;
    struct stream *stream = stream_open(server->loop, fd);
    if (stream == NULL)
        return;

    struct connection *connection = mem_zalloc(sizeof *connection);
    connection->server = server;
    connection->stream = tls != NULL ? tls->wrap(tls, stream, NULL) : stream;
    connection->request.peer_uid = peer_uid;
    clear_exchange(connection);
    http_reader_init(&connection->reader, HTTP_REQUEST);
    append(connection, &server->connections);
    uv_timer_init(server->loop, &connection->timer);
    connection->timer.data = connection;
    stream_start(connection->stream, &connection_events, connection);
    await_client(connection);
    arm_timer(connection);
}

void http_watch(struct http_request *request, const struct http_request_events *events, void *user)
{
    struct connection *connection = connection_of(request);
    if (connection->phase != CONNECTION_BUSY)
        return;
    connection->exchange.events = events;
    connection->exchange.user = user;
}

/* Returns whether the body was in the phase `from`. */
static bool move_body(struct connection *connection, enum body_phase from, enum body_phase to)
{
    if (connection->phase != CONNECTION_BUSY || connection->exchange.body != from)
        return false;
    connection->exchange.body = to;
    connection->deadline_ms = 0;
    if (to == BODY_READING)
        await_client(connection);
    kick(connection);
    return true;
}

void http_read_body(struct http_request *request, size_t limit)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct connection *connection = connection_of(request);
    if (!move_body(connection, BODY_UNASKED, BODY_READING))
        return;
    connection->exchange.body_limit = limit;
    if (!declares_too_much(connection) && !connection->exchange.begun &&
        http_header_has(request->headers, "Expect", "100-continue"))
        stream_write(connection->stream, go_on, sizeof go_on - 1);
}

void http_pause_body(struct http_request *request)
{
    move_body(connection_of(request), BODY_READING, BODY_PAUSED);
}

void http_resume_body(struct http_request *request)
{
    move_body(connection_of(request), BODY_PAUSED, BODY_READING);
}
