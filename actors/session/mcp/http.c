/* A request's way to its route, and what the routes have in common. */
#include "actors/session/mcp/transport.h"

#include "proto/limits.h"
#include "proto/mcp/headers.h"
#include "proto/reasons.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/http/sse.h"

enum {
    SESSION_ID_BYTES = 16
};

static const struct mcp_route *const routes[] = {
    &mcp_route_post,
    &mcp_route_delete,
    &mcp_route_stream,
    &mcp_route_message,
};

void visit_end(struct mcp_visit *visit)
{
    list_remove(&visit->http->visits, &visit->node);
    if (visit->opened != NULL)
        mcp_session_close(visit->opened);
    mem_free(&visit->user);
    mem_free(&visit->session_id);
    mem_free(&visit);
}

void visit_reject(struct mcp_visit *visit, int status, json_t *error)
{
    http_respond_json(visit->request, status, error);
    json_decref(error);
    visit_end(visit);
}

void visit_fail(struct mcp_visit *visit, int status, const char *text)
{
    visit_reject(visit, status, jsonrpc_error(NULL, JSONRPC_SERVER_ERROR, "%s", text));
}

bool visit_open_session(struct mcp_visit *visit, struct mcp_caller *caller, bool stateless)
{
    const struct mcp_http_config *config = &visit->http->config;
    visit->session_id = stateless ? NULL : random_hex(SESSION_ID_BYTES);

    AUTO(berth_error_clear) struct berth_error err = {0};
    void *context = config->context;
    if (caller != NULL && (context = caller->open(caller, visit->session_id, &err)) == NULL) {
        int status = berth_error_is(&err, BERTH_REASON_OVERLOADED) ? 503 : 400;
        http_respond_error(visit->request, status, err.reason, "%s", err.message);
        visit_end(visit);
        return false;
    }
    visit->opened = mcp_session_open(config->server, context);
    return true;
}

void visit_read_body(struct mcp_visit *visit)
{
    if (http_header_has(visit->request->headers, "Content-Type", "application/json"))
        http_read_body(visit->request, LIMIT_MCP_MESSAGE);
    else
        visit_fail(visit, 415, "the Content-Type must be application/json");
}

void visit_send_event(struct mcp_visit *visit, const char *name, const struct buf *data)
{
    if (visit->request == NULL)
        return;
    if (!visit->streaming) {
        http_add_header(visit->request, "Cache-Control", "no-cache");
        http_add_header(visit->request, "X-Accel-Buffering", "no");
        http_respond_begin(visit->request, 200, SSE_CONTENT_TYPE, HTTP_UNKNOWN_LENGTH);
        visit->streaming = true;
    }
    AUTO(buf_free) struct buf event = {0};
    sse_write(&event, name, data->data, data->length);
    http_respond_write(visit->request, event.data, event.length);
    visit->backlog = http_respond_is_full(visit->request) ? visit->backlog + event.length : 0;
}

void visit_notify(struct mcp_sink *sink, const struct buf *text)
{
    struct mcp_visit *visit = CONTAINER_OF(sink, struct mcp_visit, sink);
    if (visit->backlog == 0)
        visit_send_event(visit, "message", text);
}

static void on_body(void *user, struct http_request *request)
{
    struct mcp_visit *visit = user;
    json_t *refusal = NULL;
    AUTO(json_drop)
    json_t *body = jsonrpc_parse(request->body.data, request->body.length, &refusal);
    buf_free(&request->body);
    if (body != NULL)
        visit->route->posted(visit, body);
    else
        visit_reject(visit, 400, refusal);
}

static void on_drained(void *user)
{
    struct mcp_visit *visit = user;
    visit->backlog = 0;
}

static void on_gone(void *user)
{
    struct mcp_visit *visit = user;
    visit->request = NULL;
    if (visit->answering)
        visit->route->left(visit);
    else
        visit_end(visit);
}

/* Keeps web pages from reaching a server that has no other protection. */
static bool is_foreign(const struct http_request *request)
{
    const char *origin = http_header_get(request->headers, "Origin");
    return origin != NULL && !mcp_origin_is_local(origin);
}

static void visit_begin(struct mcp_http *http, struct http_request *request,
                        const struct mcp_route *route, struct mcp_caller *caller)
{
    static const struct http_request_events events = {
        .body = on_body,
        .drained = on_drained,
        .gone = on_gone,
    };
    struct mcp_visit *visit = mem_zalloc(sizeof(*visit));
    *visit = (struct mcp_visit){
        .http = http,
        .route = route,
        .request = request,
        .user = mem_strdup(caller != NULL ? caller->user : ""),
    };
    list_append(&http->visits, &visit->node);
    http_watch(request, &events, visit);
    if (caller == NULL && is_foreign(request))
        visit_fail(visit, 403, "requests from this Origin are not allowed");
    else
        route->admitted(visit, caller);
}

bool mcp_http_serve(struct mcp_http *http, struct http_request *request, struct mcp_caller *caller)
{
    AUTO(strlist_free) struct strlist methods = {0};
    for (size_t i = 0; i < COUNT(routes); i++) {
        if (!text_equal(request->path, routes[i]->path))
            continue;
        if (text_equal(request->method, routes[i]->method)) {
            visit_begin(http, request, routes[i], caller);
            return true;
        }
        strlist_add(&methods, routes[i]->method);
    }
    if (methods.count == 0)
        return false;

    /* To GET /mcp, this says that the server starts no messages of its own. */
    AUTO(mem_free) char *allowed = strlist_join(&methods, ", ");
    AUTO(json_drop) json_t *error = jsonrpc_error(NULL, JSONRPC_SERVER_ERROR, "use %s", allowed);
    http_add_header(request, "Allow", allowed);
    http_respond_json(request, 405, error);
    return true;
}

struct mcp_http *mcp_http_create(uv_loop_t *loop, const struct mcp_http_config *config)
{
    struct mcp_http *http = mem_zalloc(sizeof(*http));
    *http = (struct mcp_http){.loop = loop, .config = *config};
    return http;
}

void mcp_http_destroy(struct mcp_http *http)
{
    list_each(node, &http->visits)
        CONTAINER_OF(node, struct mcp_visit, node)->request = NULL;
    map_each(entry, &http->kept)
        kept_session_end(entry->value);
    while (http->visits.first !=
           NULL) /* Only stateless ones still answer, and leaving ends those. */
        on_gone(CONTAINER_OF(http->visits.first, struct mcp_visit, node));
    map_free(&http->kept);
    mem_free(&http);
}
