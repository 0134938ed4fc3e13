/* Each message is a POST. With Streamable HTTP what the server says about it comes in that POST's
 * answer; with HTTP+SSE everything comes on one stream. */
#include <stdlib.h>

#include "actors/session/upstream/parts.h"
#include "proto/api/error.h"
#include "proto/mcp/headers.h"
#include "runtime/base/text.h"
#include "runtime/http/bearer.h"

enum {
    REMARK_LIMIT = 128, /* At once: a server must not make them pile up. */
    REMARK_TIMEOUT_MS = 2000,
    ID_LIMIT = 256, /* On a server's request, whose id the answer repeats. */
    QUOTE_LIMIT = 200,
};

/* Sending. A list of fields holds a name, then its value, and so on. */

static void add_field(struct strlist *fields, const char *name, const char *value)
{
    if (value == NULL)
        return;
    strlist_add(fields, name);
    strlist_add(fields, value);
}

/* Adds what every call has to `fields`. The caller frees the result, which borrows from them. */
static struct http_header *headers_of(const struct mcp_client *client, struct strlist *fields)
{
    add_field(fields, "Accept", "application/json, " SSE_CONTENT_TYPE);
    AUTO(mem_free) char *authorization = bearer_authorization(client->token, client->token_file);
    add_field(fields, "Authorization", authorization);
    add_field(fields, MCP_HEADER_SESSION, client->session_id);
    if (client->revision != MCP_REVISION_UNKNOWN)
        add_field(fields, MCP_HEADER_VERSION, mcp_revision_name(client->revision));

    struct http_header *headers = mem_array(fields->count / 2 + 1, sizeof *headers);
    for (size_t i = 0; i < fields->count / 2; i++)
        headers[i] = (struct http_header){fields->items[2 * i], fields->items[2 * i + 1]};
    return headers;
}

static struct exchange *post(const struct mcp_client *client, const json_t *message,
                             struct strlist *fields, int64_t timeout_ms,
                             const struct exchange_events *events, void *user)
{
    AUTO(buf_free) struct buf body = {0};
    if (message != NULL) {
        json_write(&body, message);
        add_field(fields, "Content-Type", "application/json");
    }
    AUTO(mem_free) struct http_header *headers = headers_of(client, fields);
    struct http_call_options options = {
        .method = message != NULL ? "POST" : "DELETE",
        .target = client->post_target != NULL ? client->post_target : "/mcp",
        .headers = headers,
        .body = body.data,
        .body_length = (int64_t)body.length,
        .timeout_ms = timeout_ms,
    };
    return exchange_start(client->http, &options, events, user);
}

struct remark {
    struct list_node node;
    struct mcp_client *client;
    struct exchange *post;
};

static void on_remark_event(UNUSED void *user, UNUSED const struct sse_event *event)
{
}

static void on_remark_done(void *user, UNUSED const struct http_response *response,
                           UNUSED const struct berth_error *err)
{
    AUTO(mem_free) struct remark *remark = user;
    exchange_close(&remark->post);
    list_remove(&remark->client->remarks, &remark->node);
    client_free_if_finished(remark->client);
}

void wire_remark(struct mcp_client *client, json_t *message)
{
    static const struct exchange_events events = {.event = on_remark_event, .done = on_remark_done};
    if (client->remarks.count < REMARK_LIMIT) {
        AUTO(strlist_free) struct strlist fields = {0};
        struct remark *remark = mem_zalloc(sizeof *remark);
        remark->client = client;
        remark->post = post(client, message, &fields, REMARK_TIMEOUT_MS, &events, remark);
        list_append(&client->remarks, &remark->node);
    }
    json_decref(message);
}

/* Receiving. */

static struct mcp_request *find_request(const struct mcp_client *client, int64_t id)
{
    list_each(node, &client->requests) {
        struct mcp_request *request = CONTAINER_OF(node, struct mcp_request, node);
        if (request->sent && request->id == id && id != 0)
            return request;
    }
    return NULL;
}

static void pass_progress(const struct mcp_client *client, const json_t *params)
{
    struct mcp_progress progress;
    struct mcp_request *request = find_request(client, mcp_progress_decode(params, &progress));
    if (request != NULL && request->options.wants_progress)
        request->events->progress(request->user, &progress);
}

/* This client declares no capability, so a server may ask it for nothing but a ping. */
static json_t *answer_server(const struct jsonrpc_message *request)
{
    if (text_equal(request->method, "ping"))
        return jsonrpc_result(request->id, json_object());
    return jsonrpc_error(request->id, JSONRPC_METHOD_NOT_FOUND, "berth relays no such request");
}

static void dispatch(struct mcp_client *client, const struct jsonrpc_message *message)
{
    if (message->kind == JSONRPC_REQUEST) {
        if (json_string_length(message->id) <= ID_LIMIT)
            wire_remark(client, answer_server(message));
    } else if (message->kind == JSONRPC_NOTIFICATION) {
        if (text_equal(message->method, "notifications/progress"))
            pass_progress(client, message->params);
    } else {
        struct mcp_request *request = find_request(client, json_integer_value(message->id));
        if (request != NULL)
            request_finish(request, &(struct mcp_outcome){.answer = message});
    }
}

/* On failure it has done nothing. */
static int receive_event(struct mcp_client *client, const struct sse_event *event,
                         struct berth_error *err)
{
    if (event->length == 0 || !text_equal(event->name, "message"))
        return 0;
    struct jsonrpc_message message;
    AUTO(json_drop) json_t *value = mcp_upstream_parse(event->data, event->length, &message, err);
    if (value == NULL)
        return -1;
    dispatch(client, &message);
    return 0;
}

/* Fills `err` from an answer that is no success. */
static void read_refusal(const struct mcp_client *client, const struct http_response *response,
                         struct berth_error *err)
{
    const struct buf *body = &response->body;
    if (client->prefix != NULL) {
        /* The relay says Unreachable if it passed nothing on, and Gone if it may have. */
        api_error_decode(response->status, buf_text(body), body->length, err);
        if (berth_error_is(err, BERTH_REASON_UNKNOWN_CLAIM))
            mem_set(&err->reason, BERTH_REASON_UNREACHABLE);
        if (berth_error_is(err, BERTH_REASON_UNREACHABLE) || berth_error_is(err, BERTH_REASON_GONE))
            return;
    }
    AUTO(buf_free) struct buf quote = {0};
    bool cut = body->length > QUOTE_LIMIT;
    text_add_printable(&quote, buf_text(body), cut ? QUOTE_LIMIT : body->length, TEXT_ONE_LINE);
    berth_fail(err, BERTH_REASON_TOOL_SERVER, "its server answered with HTTP status %d: %s%s",
               response->status, buf_text(&quote), cut ? "..." : "");
}

/* A request's own POST. */

static void fail(struct mcp_request *request, const struct berth_error *err, bool may_have_run)
{
    request_finish(request, &(struct mcp_outcome){.err = err, .may_have_run = may_have_run});
}

static void on_post_head(void *user, const struct http_response *response)
{
    struct mcp_request *request = user;
    if (text_equal(request->options.method, "initialize"))
        mem_set(&request->client->session_id,
                http_header_get(response->headers, MCP_HEADER_SESSION));
}

static void on_post_event(void *user, const struct sse_event *event)
{
    struct mcp_request *request = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (receive_event(request->client, event, &err) < 0)
        fail(request, &err, true);
}

/* MCP has 404 for a session that the server does not know, and many servers say 400. */
static bool refuses_session(const struct mcp_request *request, int status)
{
    const struct mcp_client *client = request->client;
    bool had_session = client->session_id != NULL || client->post_target != NULL ||
                       request->sessions_lost != client->sessions_lost;
    return (status == 404 || status == 400) && had_session && request != client->greeting;
}

static void on_refused(struct mcp_request *request, const struct http_response *response)
{
    struct mcp_client *client = request->client;
    AUTO(berth_error_clear) struct berth_error err = {0};
    read_refusal(client, response, &err);
    if (!refuses_session(request, response->status)) {
        bool unreachable = berth_error_is(&err, BERTH_REASON_UNREACHABLE);
        fail(request, &err, response->status >= 500 && !unreachable);
        return;
    }

    bool current = request->sessions_lost == client->sessions_lost;
    mem_set(&err.reason, BERTH_REASON_UNREACHABLE);
    fail(request, &err, false);
    if (current && client->stream != NULL) {
        mem_set(&err.reason, BERTH_REASON_GONE);
        client_break(client, &err);
    } else if (current) {
        client_forget_session(client);
    }
}

static void on_post_done(void *user, const struct http_response *response,
                         const struct berth_error *cause)
{
    struct mcp_request *request = user;
    if (cause != NULL) {
        fail(request, cause,
             !berth_error_is(cause, BERTH_REASON_UNREACHABLE) &&
                 !berth_error_is(cause, BERTH_REASON_BAD_REQUEST));
        return;
    }

    AUTO(berth_error_clear) struct berth_error err = {0};
    struct jsonrpc_message answer;
    AUTO(json_drop)
    json_t *value =
        mcp_upstream_parse(buf_text(&response->body), response->body.length, &answer, &err);
    bool answered = value != NULL && answer.method == NULL && request->id != 0 &&
                    json_integer_value(answer.id) == request->id;

    if (answered && !(response->status == 404 && refuses_session(request, 404))) {
        request_finish(request, &(struct mcp_outcome){.answer = &answer});
    } else if (response->status / 100 != 2) {
        on_refused(request, response);
    } else if (request->id == 0) {
        request_finish(request, &(struct mcp_outcome){0});
    } else if (request->client->dialect != MCP_DIALECT_SSE) {
        if (value != NULL || response->body.length == 0)
            berth_fail(&err, BERTH_REASON_GONE, "its server stopped short of an answer");
        fail(request, &err, true);
    }
}

static void add_stateless_fields(const struct mcp_request_options *options, struct strlist *fields)
{
    add_field(fields, MCP_HEADER_METHOD, options->method);
    if (options->tool == NULL)
        return;
    AUTO(mem_free) char *name = mcp_header_encode(json_get_text(options->tool, "name"));
    add_field(fields, MCP_HEADER_NAME, name);
    mcp_argument_headers(options->tool, json_object_get(options->params, "arguments"), fields);
}

void wire_send(struct mcp_request *request)
{
    static const struct exchange_events events = {on_post_head, on_post_event, on_post_done};
    const struct mcp_client *client = request->client;
    const struct mcp_request_options *options = &request->options;

    AUTO(json_drop)
    json_t *message = request->id == 0
                          ? jsonrpc_notification(options->method, NULL)
                          : mcp_upstream_request(client->revision, request->id, options->method,
                                                 options->params, options->wants_progress);
    AUTO(strlist_free) struct strlist fields = {0};
    if (client->revision == MCP_STATELESS)
        add_stateless_fields(options, &fields);
    for (void *at = json_object_iter(options->headers); at != NULL;
         at = json_object_iter_next(options->headers, at))
        add_field(&fields, json_object_iter_key(at), json_string_value(json_object_iter_value(at)));

    request->sent = true;
    request->sessions_lost = client->sessions_lost;
    request->post = post(client, message, &fields, 0, &events, request);
}

/* The stream of HTTP+SSE. */

static int take_endpoint(struct mcp_client *client, const char *url, struct berth_error *err)
{
    client->post_target = mcp_endpoint_target(url, client->prefix, err);
    if (client->post_target == NULL)
        return -1;
    greeting_initialize(client);
    return 0;
}

static void on_stream_event(void *user, const struct sse_event *event)
{
    struct mcp_client *client = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (client->post_target != NULL)
        receive_event(client, event, &err);
    else if (text_equal(event->name, "endpoint"))
        take_endpoint(client, event->data, &err);
    if (err.reason != NULL)
        client_break(client, &err);
}

static void on_stream_done(void *user, const struct http_response *response,
                           const struct berth_error *cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (cause != NULL)
        berth_fail_copy(&err, cause);
    else if (response->status != 200)
        read_refusal(user, response, &err);
    else
        berth_fail(&err, BERTH_REASON_GONE, "its server ended the event stream");
    client_break(user, &err);
}

void wire_open_stream(struct mcp_client *client)
{
    static const struct exchange_events events = {.event = on_stream_event, .done = on_stream_done};
    AUTO(strlist_free) struct strlist fields = {0};
    AUTO(mem_free) struct http_header *headers = headers_of(client, &fields);
    struct http_call_options options = {.method = "GET", .target = "/sse", .headers = headers};
    client->stream = exchange_start(client->http, &options, &events, client);
}
