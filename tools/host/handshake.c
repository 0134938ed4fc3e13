#include "tools/host/handshake.h"

#include <string.h>

#include "proto/base64.h"
#include "proto/omnia.h"
#include "proto/reasons.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/http/header.h"
#include "runtime/io/handle.h"

enum {
    PATIENCE_MS = 20 * 1000,
    KEY_BYTES = 16,
};

struct handshake {
    uv_timer_t timer;
    const struct settings *settings;
    struct dial *dial;
    struct stream *stream;
    bool at_proxy;
    struct buf head;
    dial_done *done;
    void *user;
};

static void finish(struct handshake *handshake, const struct berth_error *err)
{
    if (handshake->dial != NULL)
        dial_cancel(handshake->dial);
    if (err != NULL)
        stream_close(mem_take(&handshake->stream));
    buf_free(&handshake->head);
    handle_close(&handshake->timer, handshake);
    handshake->done(handshake->user, handshake->stream, err);
}

static void on_failed(void *user, const struct berth_error *err)
{
    finish(user, err);
}

static void on_end(void *user)
{
    finish(user, &(struct berth_error){BERTH_REASON_GONE, "the connection ended with no answer"});
}

static void on_timeout(uv_timer_t *timer)
{
    finish(CONTAINER_OF(timer, struct handshake, timer),
           &(struct berth_error){BERTH_REASON_TIMEOUT, "no answer came in time"});
}

static void add_upgrade(struct buf *out, const struct settings *settings)
{
    char nonce[KEY_BYTES];
    random_bytes(nonce, sizeof nonce);
    AUTO(buf_free) struct buf key = {0};
    base64_encode(&key, nonce, sizeof nonce);
    const char *prefix = settings->service.prefix;
    buf_printf(out, "GET %s" TUNNEL_PATH " HTTP/1.1\r\n", prefix != NULL ? prefix : "");
    http_header_write(out, "Connection", "Upgrade");
    http_header_write(out, "Upgrade", "websocket");
    http_header_write(out, "Sec-WebSocket-Version", "13");
    http_header_write(out, "Sec-WebSocket-Key", key.data);
    http_header_write(out, TUNNEL_VERSION_HEADER, TUNNEL_VERSION);
    http_header_write(out, OMNIGENT_HEADER_TOKEN, settings->token);
}

static void on_data(void *user, const char *bytes, size_t length);

static void ask(struct handshake *handshake)
{
    static const struct stream_events events = {on_data, on_end, .failed = on_failed};
    const struct settings *settings = handshake->settings;
    AUTO(mem_free) char *authority = endpoint_format(&settings->service);
    AUTO(buf_free) struct buf request = {0};
    if (handshake->at_proxy) {
        buf_printf(&request, "CONNECT %s HTTP/1.1\r\n", authority);
    } else {
        add_upgrade(&request, settings);
        if (settings->tls != NULL)
            handshake->stream =
                settings->tls->wrap(settings->tls, handshake->stream, settings->service.host);
    }
    buf_printf(&request, "Host: %s\r\n\r\n", authority);
    stream_start(handshake->stream, &events, handshake);
    stream_write(handshake->stream, request.data, request.length);
}

static void on_head(struct handshake *handshake)
{
    AUTO(mem_free)
    char *line = mem_strndup(handshake->head.data, strcspn(handshake->head.data, "\r"));
    const char *status = line + strcspn(line, " ");
    buf_truncate(&handshake->head, 0);
    if (!text_starts_with(status, handshake->at_proxy ? " 200" : " 101")) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        bool refused = !handshake->at_proxy && text_starts_with(status, " 401");
        berth_fail(&err, refused ? BERTH_REASON_UNAUTHENTICATED : BERTH_REASON_UNREACHABLE,
                   "the %s answered%s", handshake->at_proxy ? "proxy" : "service", status);
        finish(handshake, &err);
    } else if (handshake->at_proxy) {
        handshake->at_proxy = false;
        ask(handshake);
    } else {
        finish(handshake, NULL);
    }
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct handshake *handshake = user;
    struct buf *head = &handshake->head;
    buf_add(head, bytes, length);
    const char *end = strstr(buf_text(head), "\r\n\r\n");
    if (end != NULL) {
        end += strlen("\r\n\r\n");
        stream_release(handshake->stream);
        stream_unread(handshake->stream, end, head->length - (size_t)(end - head->data));
        on_head(handshake);
    } else if (head->length > HTTP_HEAD_LIMIT) {
        finish(handshake, &(struct berth_error){BERTH_REASON_TOO_LARGE, "the answer is not HTTP"});
    }
}

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    struct handshake *handshake = user;
    handshake->dial = NULL;
    handshake->stream = stream;
    if (stream != NULL)
        ask(handshake);
    else
        finish(handshake, err);
}

void handshake_start(uv_loop_t *loop, const struct settings *settings, dial_done *done, void *user)
{
    struct handshake *handshake = mem_zalloc(sizeof *handshake);
    *handshake = (struct handshake){
        .settings = settings, .at_proxy = settings->proxy.host != NULL, .done = done, .user = user};
    uv_timer_init(loop, &handshake->timer);
    uv_timer_start(&handshake->timer, on_timeout, PATIENCE_MS, 0);
    struct endpoint first = handshake->at_proxy ? settings->proxy : settings->service;
    first.tls = false;
    handshake->dial = dial_start(loop, &first, NULL, on_dialled, handshake);
}
