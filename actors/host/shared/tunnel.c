#include "actors/host/shared/tunnel.h"

#include <stdlib.h>

#include "runtime/base/map.h"
#include "runtime/base/text.h"
#include "runtime/http/websocket/websocket.h"
#include "runtime/io/handle.h"

enum {
    PING_MS = 15 * 1000,
    SILENT_PINGS = 3,
    CREDIT_STEP = TUNNEL_WINDOW / 4,
};

struct tunnel {
    struct websocket *socket;
    uv_timer_t timer;
    unsigned silence; /* Pings since the peer was last heard. */
    struct map lanes; /* By number. */
    uint32_t last_id;
    const struct tunnel_events *events;
    void *user;
};

struct lane {
    struct tunnel *tunnel;
    uint32_t id;
    struct stream *local;
    size_t sent, received; /* And not yet credited. */
    bool local_ended, peer_ended, peer_reset;
};

static void send_frame(struct tunnel *tunnel, struct tunnel_frame frame)
{
    AUTO(buf_free) struct buf bytes = {0};
    tunnel_encode(&bytes, &frame);
    websocket_send(tunnel->socket, WEBSOCKET_BINARY, bytes.data, bytes.length);
}

static void signal_peer(const struct lane *lane, enum tunnel_type type, uint32_t number)
{
    send_frame(lane->tunnel, (struct tunnel_frame){type, lane->id, .number = number});
}

static void lane_close(struct lane *lane)
{
    map_remove(&lane->tunnel->lanes, text_decimal(lane->id).text);
    stream_close(lane->local);
    free(lane);
}

static void lane_reset(struct lane *lane)
{
    signal_peer(lane, TUNNEL_RESET, 0);
    lane_close(lane);
}

/* Does whatever has become possible. Nothing is added to a full WebSocket, whatever the peer has
 * credited, so one that does not read cannot make its queue grow. */
static void lane_settle(struct lane *lane)
{
    bool flushed = stream_queued(lane->local) == 0;
    bool has_room = !websocket_is_full(lane->tunnel->socket);
    if (flushed && (lane->peer_reset || (lane->local_ended && lane->peer_ended))) {
        lane_close(lane);
        return;
    }
    if (flushed && has_room && lane->received >= CREDIT_STEP) {
        signal_peer(lane, TUNNEL_CREDIT, (uint32_t)lane->received);
        lane->received = 0;
    }
    if (lane->peer_reset || (has_room && lane->sent < TUNNEL_WINDOW))
        stream_resume(lane->local);
    else
        stream_pause(lane->local);
}

/* The local side. */

static void on_data(void *user, const char *bytes, size_t length)
{
    struct lane *lane = user;
    while (!lane->peer_reset && length > 0 && lane->sent < TUNNEL_WINDOW) {
        size_t room = TUNNEL_WINDOW - lane->sent;
        size_t piece = length < room ? length : room;
        piece = piece < TUNNEL_DATA_LIMIT ? piece : TUNNEL_DATA_LIMIT;
        send_frame(lane->tunnel,
                   (struct tunnel_frame){TUNNEL_DATA, lane->id, .bytes = bytes, .length = piece});
        lane->sent += piece;
        bytes += piece;
        length -= piece;
    }
    if (!lane->peer_reset && length > 0)
        stream_unread(lane->local, bytes, length);
    lane_settle(lane);
}

static void on_end(void *user)
{
    struct lane *lane = user;
    lane->local_ended = true;
    signal_peer(lane, TUNNEL_END, 0);
    lane_settle(lane);
}

static void on_drained(void *user)
{
    lane_settle(user);
}

static void on_failed(void *user, const struct berth_error *err UNUSED)
{
    lane_reset(user);
}

static struct lane *lane_start(struct tunnel *tunnel, uint32_t id, int fd)
{
    static const struct stream_events events = {on_data, on_end, on_drained, on_failed};
    struct stream *local = fd >= 0 ? stream_open(tunnel->timer.loop, fd) : NULL;
    if (local == NULL)
        return NULL;
    struct lane *lane = mem_zalloc(sizeof *lane);
    *lane = (struct lane){.tunnel = tunnel, .id = id, .local = local};
    map_put(&tunnel->lanes, text_decimal(id).text, lane);
    stream_start(local, &events, lane);
    return lane;
}

void tunnel_open(struct tunnel *tunnel, uint32_t target, int fd)
{
    do
        tunnel->last_id++;
    while (tunnel->last_id == 0 || map_get(&tunnel->lanes, text_decimal(tunnel->last_id).text));
    const struct lane *lane = lane_start(tunnel, tunnel->last_id, fd);
    if (lane != NULL)
        signal_peer(lane, TUNNEL_OPEN, target);
}

/* The peer's side. Each returns how the peer broke the protocol, or NULL. */

static const char *lane_take(struct lane *lane, const struct tunnel_frame *frame)
{
    if (frame->type == TUNNEL_DATA) {
        lane->received += frame->length;
        if (lane->peer_ended || lane->received > TUNNEL_WINDOW)
            return "a stream ran past its end or its window";
        stream_write(lane->local, frame->bytes, frame->length);
    } else if (frame->type == TUNNEL_CREDIT) {
        if (frame->number > lane->sent)
            return "more was credited than had been sent";
        lane->sent -= frame->number;
    } else {
        if (!lane->peer_ended)
            stream_end(lane->local);
        lane->peer_ended = true;
        lane->peer_reset |= frame->type == TUNNEL_RESET;
    }
    lane_settle(lane);
    return NULL;
}

static const char *take(struct tunnel *tunnel, const struct tunnel_frame *frame)
{
    if (frame->type == TUNNEL_NOTE) {
        AUTO(json_drop) json_t *note = json_parse(frame->bytes, frame->length, NULL);
        if (note == NULL)
            return "a note is not JSON";
        tunnel->events->note(tunnel->user, note);
        return NULL;
    }
    struct lane *lane = map_get(&tunnel->lanes, text_decimal(frame->stream).text);
    if (frame->type != TUNNEL_OPEN)
        return lane != NULL ? lane_take(lane, frame) : NULL; /* It may have been reset. */
    if (lane != NULL || tunnel->events->opened == NULL)
        return "a stream was opened twice, or by the host";
    int fd = tunnel->events->opened(tunnel->user, frame->number);
    if (lane_start(tunnel, frame->stream, fd) == NULL)
        send_frame(tunnel, (struct tunnel_frame){TUNNEL_RESET, .stream = frame->stream});
    return NULL;
}

static void on_message(void *user, const char *bytes, size_t length)
{
    struct tunnel *tunnel = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct tunnel_frame frame;
    tunnel->silence = 0;
    const char *flaw =
        tunnel_decode(bytes, length, &frame, &err) < 0 ? err.message : take(tunnel, &frame);
    if (flaw != NULL)
        tunnel->events->ended(tunnel->user, flaw);
}

static void on_socket_drained(void *user)
{
    map_each(entry, &((struct tunnel *)user)->lanes)
        lane_settle(entry->value);
}

static void on_socket_ended(void *user)
{
    const struct tunnel *tunnel = user;
    tunnel->events->ended(tunnel->user, "the connection ended");
}

static void on_ping_due(uv_timer_t *timer)
{
    struct tunnel *tunnel = CONTAINER_OF(timer, struct tunnel, timer);
    if (++tunnel->silence > SILENT_PINGS)
        tunnel->events->ended(tunnel->user, "the connection fell silent");
    else if (!websocket_is_full(tunnel->socket))
        send_frame(tunnel, (struct tunnel_frame){.type = TUNNEL_PING});
}

void tunnel_tell(struct tunnel *tunnel, json_t *note)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, note);
    json_decref(note);
    send_frame(tunnel,
               (struct tunnel_frame){TUNNEL_NOTE, .bytes = text.data, .length = text.length});
}

struct tunnel *tunnel_start(uv_loop_t *loop, struct stream *stream,
                            const struct tunnel_events *events, void *user)
{
    static const struct websocket_events socket_events = {on_message, on_socket_drained,
                                                          on_socket_ended, on_socket_ended};
    struct tunnel *tunnel = mem_zalloc(sizeof *tunnel);
    *tunnel = (struct tunnel){.events = events, .user = user};
    enum websocket_side side = events->opened != NULL ? WEBSOCKET_CLIENT : WEBSOCKET_SERVER;
    tunnel->socket = websocket_open(stream, side, TUNNEL_HEAD_LENGTH + TUNNEL_NOTE_LIMIT,
                                    &socket_events, tunnel);
    uv_timer_init(loop, &tunnel->timer);
    uv_timer_start(&tunnel->timer, on_ping_due, PING_MS, PING_MS);
    return tunnel;
}

void tunnel_close(struct tunnel *tunnel)
{
    if (tunnel == NULL)
        return;
    map_each(entry, &tunnel->lanes)
        lane_close(entry->value);
    map_free(&tunnel->lanes);
    websocket_close(tunnel->socket);
    handle_close(&tunnel->timer, tunnel);
}
