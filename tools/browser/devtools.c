#include "tools/browser/devtools.h"

#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"
#include "proto/mcp/upstream.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/http/websocket/frame.h"
#include "runtime/io/socket.h"

/* A page that has no origin has no storage, and throws when asked for it. A page may have its own
 * `origin` or `Array`, and an item named like a method, such as "key", is no property. */
static const char storage_script[] =
    "(() => {"
    "  try { localStorage, sessionStorage; } catch { return null; }"
    "  const list = storage => {"
    "    const items = [];"
    "    for (let i = 0; i < storage.length; i++)"
    "      items[i] = {name: storage.key(i), value: storage.getItem(storage.key(i))};"
    "    return items;"
    "  };"
    "  return {origin: location.origin, localStorage: list(localStorage),"
    "          sessionStorage: list(sessionStorage)};"
    "})()";

enum {
    HEAD_LIMIT = 64 << 10,
    PAGE_TRIES = 25, /* A page that is being replaced refuses. */
};

struct devtools {
    int fd;
    uint16_t port;
    struct buf unread;
    struct websocket_reader reader;
    int64_t last_id;
};

/* A connection with an Origin is refused, which keeps pages from making one. */
static int shake_hands(struct devtools *self, const char *path, const struct patience *patience,
                       struct berth_error *err)
{
    AUTO(buf_free) struct buf request = {0};
    buf_printf(&request,
               "GET %s HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
               "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n",
               path);
    if (patience_send(patience, self->fd, &request, err) < 0)
        return -1;
    while (!text_ends_with(buf_text(&self->unread), "\r\n\r\n") && self->unread.length < HEAD_LIMIT)
        if (patience_read(patience, self->fd, &self->unread, err) < 0)
            return -1;
    if (!text_starts_with(buf_text(&self->unread), "HTTP/1.1 101 "))
        return berth_fail(err, BERTH_REASON_GONE, "DevTools refused the connection");
    buf_truncate(&self->unread, 0);
    return 0;
}

struct devtools *devtools_open(const char *url, const struct patience *patience,
                               struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    AUTO(mem_free)
    char *as_http = text_starts_with(url, "ws:") ? mem_format("http%s", strchr(url, ':')) : NULL;
    if (as_http == NULL || endpoint_parse(as_http, &endpoint, NULL) < 0 ||
        endpoint.prefix == NULL) {
        berth_fail(err, BERTH_REASON_GONE, "agent-browser gave no address for DevTools");
        return NULL;
    }
    AUTO(devtools_close) struct devtools *self = mem_zalloc(sizeof *self);
    self->reader.limit = LIMIT_MCP_MESSAGE;
    self->port = endpoint.port;
    self->fd = socket_connect(&endpoint, err);
    return self->fd < 0 || shake_hands(self, endpoint.prefix, patience, err) < 0 ? NULL
                                                                                 : mem_take(&self);
}

void devtools_close(struct devtools **devtools)
{
    struct devtools *self = mem_take(devtools);
    if (self == NULL)
        return;
    fd_close(&self->fd);
    buf_free(&self->unread);
    websocket_reader_free(&self->reader);
    free(self);
}

int devtools_port(const struct devtools *devtools)
{
    return devtools->port;
}

static json_t *receive(struct devtools *self, const struct patience *patience,
                       struct berth_error *err)
{
    struct websocket_item item = {0};
    while (item.opcode == WEBSOCKET_CONTINUATION && item.violation == 0) {
        if (self->unread.length == 0 && patience_read(patience, self->fd, &self->unread, err) < 0)
            return NULL;
        buf_consume(&self->unread,
                    websocket_read(&self->reader, self->unread.data, self->unread.length, &item));
    }
    json_t *message = item.opcode == WEBSOCKET_TEXT && item.violation == 0
                          ? mcp_parse_leniently(buf_text(&item.payload), item.payload.length, NULL)
                          : NULL;
    buf_free(&item.payload);
    if (message == NULL)
        berth_fail(err, BERTH_REASON_GONE, "DevTools sent what cannot be read");
    return message;
}

/* Consumes `params`. `session` is a page's, or NULL. Returns the request's id. */
static int64_t tell(struct devtools *self, const char *session, const char *method, json_t *params,
                    const struct patience *patience, struct berth_error *err)
{
    AUTO(json_drop)
    json_t *request = json_pack("{s:I, s:s*, s:s, s:o*}", "id", (json_int_t)++self->last_id,
                                "sessionId", session, "method", method, "params", params);
    AUTO(buf_free) struct buf text = {0};
    AUTO(buf_free) struct buf frame = {0};
    uint8_t mask[WEBSOCKET_MASK_LENGTH];
    random_bytes(mask, sizeof mask);
    json_write(&text, request);
    websocket_write(&frame, WEBSOCKET_TEXT, text.data, text.length, mask);
    return patience_send(patience, self->fd, &frame, err) < 0 ? -1 : self->last_id;
}

static bool ends_session(const json_t *event, const char *session)
{
    return session != NULL &&
           text_equal(json_get_text(event, "method"), "Target.detachedFromTarget") &&
           text_equal(json_get_text(json_object_get(event, "params"), "sessionId"), session);
}

/* As `tell`, and returns the result: a JSON null if Chromium refuses, or if the page closes. */
static json_t *ask(struct devtools *self, const char *session, const char *method, json_t *params,
                   const struct patience *patience, struct berth_error *err)
{
    int64_t id = tell(self, session, method, params, patience, err);
    while (id > 0) {
        AUTO(json_drop) json_t *message = receive(self, patience, err);
        if (message == NULL)
            break;
        json_t *result = json_object_get(message, "result");
        if (json_get_int(message, "id", 0) == id || ends_session(message, session))
            return result != NULL ? json_incref(result) : json_null();
    }
    return NULL;
}

static json_t *ask_for_list(struct devtools *self, const char *method, const char *key,
                            const struct patience *patience, struct berth_error *err)
{
    AUTO(json_drop) json_t *result = ask(self, NULL, method, NULL, patience, err);
    json_t *list = json_object_get(result, key);
    if (result != NULL && list == NULL)
        berth_fail(err, BERTH_REASON_GONE, "DevTools refused %s", method);
    return json_incref(list);
}

static bool is_a(const json_t *target, const char *type)
{
    return text_equal(json_get_text(target, "type"), type);
}

int devtools_tabs(struct devtools *devtools, const struct patience *patience, struct strlist *urls,
                  struct berth_error *err)
{
    AUTO(json_drop)
    json_t *targets = ask_for_list(devtools, "Target.getTargets", "targetInfos", patience, err);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        if (is_a(target, "page") && json_get_text(target, "url") != NULL)
            strlist_add(urls, json_get_text(target, "url"));
    }
    return targets != NULL ? 0 : -1;
}

int devtools_cookies(struct devtools *devtools, const struct patience *patience, json_t *state,
                     struct berth_error *err)
{
    return json_object_set_new(
        state, "cookies", ask_for_list(devtools, "Storage.getCookies", "cookies", patience, err));
}

/* Returns what the script came to, or a JSON null if the page refuses to run it. */
static json_t *evaluate(struct devtools *self, const char *target, const struct patience *patience,
                        struct berth_error *err)
{
    json_t *params = json_pack("{s:s*, s:b}", "targetId", target, "flatten", true);
    AUTO(json_drop)
    json_t *attached = ask(self, NULL, "Target.attachToTarget", params, patience, err);
    const char *session = json_get_text(attached, "sessionId");
    if (session == NULL)
        return attached != NULL ? json_null() : NULL;

    params = json_pack("{s:s, s:b, s:b}", "expression", storage_script, "returnByValue", true,
                       "silent", true);
    json_t *answer = ask(self, session, "Runtime.evaluate", params, patience, err);
    struct patience afresh = patience_begin(patience->stop_fd, patience->limit_ms);
    tell(self, NULL, "Target.detachFromTarget", json_pack("{s:s}", "sessionId", session), &afresh,
         NULL);
    return answer;
}

/* Only a page that has closed may go unread. */
static int add_origin(struct devtools *self, const char *target, const struct patience *patience,
                      json_t *origins, struct berth_error *err)
{
    for (int tries = 0; tries < PAGE_TRIES; tries++) {
        AUTO(json_drop) json_t *answer = evaluate(self, target, patience, err);
        if (answer == NULL)
            return -1;
        if (!json_is_null(answer) && json_object_get(answer, "exceptionDetails") == NULL) {
            json_t *storage = json_object_get(json_object_get(answer, "result"), "value");
            return json_is_object(storage) ? json_array_append(origins, storage) : 0;
        }
        AUTO(json_drop)
        json_t *info = ask(self, NULL, "Target.getTargetInfo",
                           json_pack("{s:s*}", "targetId", target), patience, err);
        if (json_is_null(info))
            return 0;
        if (info == NULL || patience_pause(patience, err) < 0)
            return -1;
    }
    return berth_fail(err, BERTH_REASON_TIMEOUT, "a page does not let its storage be read");
}

int devtools_origins(struct devtools *devtools, const struct patience *patience, json_t *state,
                     struct berth_error *err)
{
    AUTO(json_drop)
    json_t *targets = ask_for_list(devtools, "Target.getTargets", "targetInfos", patience, err);
    json_t *origins = json_array();
    json_object_set_new(state, "origins", origins);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        if ((is_a(target, "page") || is_a(target, "iframe")) &&
            add_origin(devtools, json_get_text(target, "targetId"), patience, origins, err) < 0)
            return -1;
    }
    return targets != NULL ? 0 : -1;
}
