#include "runtime/http/websocket/websocket.h"

#include <stdlib.h>

#include "runtime/base/random.h"

struct websocket {
    struct stream *stream; /* NULL once it is closed. */
    struct websocket_reader reader;
    const struct websocket_events *events;
    void *user;
    bool paused;
    bool closing;
    bool reading; /* on_data is running, and frees it if a callback closes it. */
};

void websocket_send(struct websocket *socket, enum websocket_opcode opcode, const void *bytes,
                    size_t length)
{
    if (socket->closing)
        return;
    uint8_t mask[WEBSOCKET_MASK_LENGTH];
    bool is_client = !socket->reader.masked;
    if (is_client)
        random_bytes(mask, sizeof mask);
    AUTO(buf_free) struct buf frame = {0};
    websocket_write(&frame, opcode, bytes, length, is_client ? mask : NULL);
    stream_write(socket->stream, frame.data, frame.length);
}

/* Reading goes on to the end: closing with input unread could cost the peer our last words. */
void websocket_finish(struct websocket *socket, enum websocket_code code, const char *reason)
{
    AUTO(buf_free) struct buf payload = {0};
    buf_add_char(&payload, (char)(code >> 8));
    buf_add_char(&payload, (char)code);
    buf_add_text(&payload, reason);
    websocket_send(socket, WEBSOCKET_CLOSE, payload.data, payload.length);
    socket->closing = true;
    stream_end(socket->stream);
    websocket_resume(socket);
}

static void handle(struct websocket *socket, const struct websocket_item *item)
{
    const char *payload = buf_text(&item->payload);
    if (item->violation != 0 || item->opcode == WEBSOCKET_CLOSE) {
        websocket_finish(socket, item->violation != 0 ? item->violation : WEBSOCKET_NORMAL,
                         item->violation != 0 ? item->why : "");
        if (socket->events->closing != NULL)
            socket->events->closing(socket->user);
    } else if (item->opcode == WEBSOCKET_TEXT || item->opcode == WEBSOCKET_BINARY) {
        socket->events->message(socket->user, payload, item->payload.length);
    } else if (item->opcode == WEBSOCKET_PING && !websocket_is_full(socket)) {
        websocket_send(socket, WEBSOCKET_PONG, payload, item->payload.length);
    }
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct websocket *socket = user;
    size_t used = 0;
    socket->reading = true;
    while (used < length && socket->stream != NULL && !socket->paused && !socket->closing) {
        struct websocket_item item = {0};
        used += websocket_read(&socket->reader, bytes + used, length - used, &item);
        handle(socket, &item);
        buf_free(&item.payload);
    }
    socket->reading = false;
    if (socket->stream == NULL)
        websocket_close(socket);
    else if (used < length && !socket->closing)
        stream_unread(socket->stream, bytes + used, length - used);
}

static void on_end(void *user)
{
    const struct websocket *socket = user;
    socket->events->ended(socket->user);
}

static void on_drained(void *user)
{
    const struct websocket *socket = user;
    if (socket->events->drained != NULL)
        socket->events->drained(socket->user);
}

static void on_failed(void *user, const struct berth_error *err UNUSED)
{
    on_end(user);
}

struct websocket *websocket_open(struct stream *stream, enum websocket_side side, size_t limit,
                                 const struct websocket_events *events, void *user)
{
    static const struct stream_events stream_events = {on_data, on_end, on_drained, on_failed};
    struct websocket *socket = mem_zalloc(sizeof *socket);
    *socket = (struct websocket){
        .stream = stream,
        .reader = {.masked = side == WEBSOCKET_SERVER, .limit = limit},
        .events = events,
        .user = user,
    };
    stream_start(stream, &stream_events, socket);
    return socket;
}

void websocket_close(struct websocket *socket)
{
    if (socket == NULL)
        return;
    stream_close(mem_take(&socket->stream));
    if (socket->reading)
        return;
    websocket_reader_free(&socket->reader);
    free(socket);
}

void websocket_set_limit(struct websocket *socket, size_t limit)
{
    socket->reader.limit = limit;
}

void websocket_pause(struct websocket *socket)
{
    if (socket->closing)
        return;
    socket->paused = true;
    stream_pause(socket->stream);
}

void websocket_resume(struct websocket *socket)
{
    socket->paused = false;
    stream_resume(socket->stream);
}

bool websocket_is_full(const struct websocket *socket)
{
    return stream_is_full(socket->stream);
}
