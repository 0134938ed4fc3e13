#include "proto/mcp/server.h"

#include <string.h>

#include "proto/limits.h"
#include "runtime/base/text.h"

enum {
    BATCH_LIMIT = 100
};

struct mcp_session {
    struct mcp_server *server;
    void *context;
    enum mcp_revision revision;
    bool closed;
    struct list awaited; /* Of struct request: with the backend, and not cancelled. */
    size_t holds;        /* By the transport, by each call, and by functions still running. */
};

/* One incoming message or batch, and the answer that is being gathered for it. */
struct exchange {
    struct mcp_sink *sink;
    bool batch;
    size_t holds; /* By each awaited request, and while the message is being read. */
    struct buf answer;
    int refusal;
};

struct request {
    struct mcp_call call;
    struct list_node node;
    struct mcp_session *session;
    struct exchange *exchange; /* NULL once cancelled. */
    json_t *id, *params;
    bool stateless;
    double progress; /* The last that was reported. */
};

static void session_drop(struct mcp_session *session)
{
    if (--session->holds > 0)
        return;
    const struct mcp_backend *backend = session->server->backend;
    void *context = session->context;
    mem_free(&session);
    if (backend->closed != NULL)
        backend->closed(context);
}

/* Adds a reply, which it consumes. */
static void exchange_add(struct exchange *exchange, json_t *reply)
{
    struct buf *answer = &exchange->answer;
    if (exchange->batch)
        buf_add_char(answer, answer->length == 0 ? '[' : ',');
    size_t start = answer->length;
    json_write(answer, reply);
    if (answer->length >= LIMIT_MCP_MESSAGE) {
        AUTO(json_drop)
        json_t *error =
            jsonrpc_error(json_object_get(reply, "id"), JSONRPC_SERVER_ERROR,
                          "the answer is past the limit of %d MiB", LIMIT_MCP_MESSAGE >> 20);
        buf_truncate(answer, start);
        json_write(answer, error);
    }
    json_decref(reply);
}

static void exchange_refuse(struct exchange *exchange, json_t *error)
{
    if (!exchange->batch)
        exchange->refusal = jsonrpc_error_code(error);
    exchange_add(exchange, error);
}

static struct exchange *exchange_create(struct mcp_sink *sink)
{
    struct exchange *exchange = mem_zalloc(sizeof(*exchange));
    *exchange = (struct exchange){.sink = sink, .holds = 1};
    return exchange;
}

static void exchange_drop(struct exchange *exchange)
{
    if (--exchange->holds > 0)
        return;
    struct buf *answer = exchange->answer.length > 0 ? &exchange->answer : NULL;
    if (answer != NULL && exchange->batch)
        buf_add_char(answer, ']');
    exchange->sink->answer(exchange->sink, answer, exchange->refusal);
    buf_free(&exchange->answer);
    mem_free(&exchange);
}

static json_t *server_info(const struct mcp_server *server)
{
    return json_pack("{s:s, s:s}", "name", server->backend->name, "version", BERTH_VERSION);
}

static json_t *fit_result(const struct mcp_server *server, json_t *given, bool stateless,
                          bool cacheable)
{
    json_t *result = mcp_result_strip(given);
    if (stateless)
        mcp_result_stamp(result, server_info(server), cacheable);
    return result;
}

/* Frees the request, and sends its reply unless it was cancelled. Consumes `reply`. */
static void request_end(struct request *request, json_t *reply)
{
    struct mcp_session *session = request->session;
    struct exchange *exchange = request->exchange;
    session->server->call_count--;
    if (exchange != NULL) {
        list_remove(&session->awaited, &request->node);
        exchange_add(exchange, json_incref(reply));
        exchange_drop(exchange);
    }
    json_decref(reply);
    json_decref(request->id);
    json_decref(request->params);
    json_decref(request->call.arguments);
    mem_free(&request);
    session_drop(session);
}

static void request_cancel(struct request *request)
{
    const struct mcp_backend *backend = request->session->server->backend;
    struct exchange *exchange = mem_take(&request->exchange);
    list_remove(&request->session->awaited, &request->node);
    request->call.cancelled = true;
    if (backend->cancel != NULL)
        backend->cancel(&request->call);
    exchange_drop(exchange);
}

static struct request *request_find(const struct mcp_session *session, const json_t *id)
{
    list_each(node, &session->awaited) {
        struct request *request = CONTAINER_OF(node, struct request, node);
        if (json_equal(request->id, id))
            return request;
    }
    return NULL;
}

static json_t *progress_token(const json_t *params)
{
    json_t *token = mcp_meta(params, "progressToken");
    return json_is_string(token) || json_is_number(token) ? token : NULL;
}

/* Returns NULL after refusing the message. */
static struct mcp_call *call_begin(struct mcp_session *session, struct exchange *exchange,
                                   const struct jsonrpc_message *message)
{
    struct mcp_server *server = session->server;
    if (request_find(session, message->id) != NULL) {
        exchange_refuse(exchange, jsonrpc_error(message->id, JSONRPC_INVALID_REQUEST,
                                                "a request with this id is still in flight"));
        return NULL;
    }
    if (server->call_count >= server->call_limit) {
        exchange_refuse(exchange, jsonrpc_error(message->id, JSONRPC_SERVER_ERROR,
                                                "the limit of %zu calls in flight is reached",
                                                server->call_limit));
        return NULL;
    }
    struct request *request = mem_zalloc(sizeof(*request));
    *request = (struct request){
        .call.context = session->context,
        .call.wants_progress = progress_token(message->params) != NULL,
        .session = session,
        .exchange = exchange,
        .id = json_incref(message->id),
        .params = json_incref(message->params),
        .stateless = mcp_has_envelope(message),
        .progress = -1,
    };
    list_append(&session->awaited, &request->node);
    server->call_count++;
    session->holds++;
    exchange->holds++;
    return &request->call;
}

static void on_list_tools(struct mcp_session *session, struct exchange *exchange,
                          const struct jsonrpc_message *message)
{
    struct mcp_call *call = call_begin(session, exchange, message);
    if (call != NULL)
        session->server->backend->list_tools(call);
}

static void on_call_tool(struct mcp_session *session, struct exchange *exchange,
                         const struct jsonrpc_message *message)
{
    const char *tool = json_get_text(message->params, "name");
    json_t *arguments = json_object_get(message->params, "arguments");
    bool none = arguments == NULL || json_is_null(arguments);
    if (tool == NULL || !(none || json_is_object(arguments))) {
        exchange_refuse(exchange,
                        jsonrpc_error(message->id, JSONRPC_INVALID_PARAMS,
                                      "tools/call takes a name and an object of arguments"));
        return;
    }
    struct mcp_call *call = call_begin(session, exchange, message);
    if (call == NULL)
        return;
    call->tool = tool;
    call->arguments = none ? json_object() : json_incref(arguments);
    session->server->backend->call_tool(call);
}

static json_t *offer(const struct mcp_server *server)
{
    return json_pack("{s:{s:{}}, s:s*}", "capabilities", "tools", "instructions",
                     server->backend->instructions);
}

static void on_initialize(struct mcp_session *session, struct exchange *exchange,
                          const struct jsonrpc_message *message)
{
    const char *wanted = json_get_text(message->params, "protocolVersion");
    if (wanted == NULL || exchange->batch) {
        exchange_refuse(exchange, jsonrpc_error(message->id, JSONRPC_INVALID_PARAMS,
                                                "initialize comes alone, with a protocolVersion"));
        return;
    }
    session->revision = mcp_revision_parse(wanted);
    if (session->revision == MCP_REVISION_UNKNOWN || session->revision > MCP_NEWEST_HANDSHAKE)
        session->revision = MCP_NEWEST_HANDSHAKE;

    json_t *result = offer(session->server);
    json_set_text(result, "protocolVersion", mcp_revision_name(session->revision));
    json_object_set_new(result, "serverInfo", server_info(session->server));
    exchange_add(exchange, jsonrpc_result(message->id, result));
}

static void on_discover(struct mcp_session *session, struct exchange *exchange,
                        const struct jsonrpc_message *message)
{
    json_t *result = offer(session->server);
    json_object_set_new(result, "supportedVersions",
                        json_pack("[s]", mcp_revision_name(MCP_STATELESS)));
    result = fit_result(session->server, result, true, true);
    exchange_add(exchange, jsonrpc_result(message->id, result));
}

static void on_ping(UNUSED struct mcp_session *session, struct exchange *exchange,
                    const struct jsonrpc_message *message)
{
    exchange_add(exchange, jsonrpc_result(message->id, json_object()));
}

static const struct method {
    const char *name;
    bool with_handshake, stateless; /* The revisions that have it. */
    void (*handle)(struct mcp_session *session, struct exchange *exchange,
                   const struct jsonrpc_message *message);
} methods[] = {
    {"tools/call", true, true, on_call_tool},      {"tools/list", true, true, on_list_tools},
    {"initialize", true, false, on_initialize},    {"ping", true, false, on_ping},
    {"server/discover", false, true, on_discover},
};

static void on_request(struct mcp_session *session, struct exchange *exchange,
                       const struct jsonrpc_message *message)
{
    bool stateless = mcp_has_envelope(message);
    json_t *refusal = NULL;
    if (stateless && exchange->batch)
        refusal = jsonrpc_error(message->id, JSONRPC_INVALID_REQUEST,
                                "a stateless request cannot be in a batch");
    else if (stateless || text_equal(message->method, "server/discover"))
        refusal = mcp_envelope_refusal(message);
    if (refusal != NULL) {
        exchange_refuse(exchange, refusal);
        return;
    }
    for (const struct method *method = methods; method < methods + COUNT(methods); method++) {
        bool offered = stateless ? method->stateless : method->with_handshake;
        if (offered && text_equal(method->name, message->method)) {
            method->handle(session, exchange, message);
            return;
        }
    }
    exchange_refuse(exchange, jsonrpc_error(message->id, JSONRPC_METHOD_NOT_FOUND,
                                            "method not found: %.200s", message->method));
}

/* Other notifications need no action, and this server asks nothing that a response could answer. */
static void on_message(struct mcp_session *session, struct exchange *exchange, json_t *value)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct jsonrpc_message message;
    if (jsonrpc_decode(value, &message, &err) < 0) {
        exchange_refuse(exchange,
                        jsonrpc_error(message.id, JSONRPC_INVALID_REQUEST, "%s", err.message));
    } else if (message.kind == JSONRPC_REQUEST) {
        on_request(session, exchange, &message);
    } else if (text_equal(message.method, "notifications/cancelled")) {
        struct request *request =
            request_find(session, json_object_get(message.params, "requestId"));
        if (request != NULL)
            request_cancel(request);
    }
}

static void on_batch(struct mcp_session *session, struct exchange *exchange, const json_t *batch)
{
    size_t count = json_array_size(batch);
    if (session->revision != MCP_2025_03_26) {
        exchange_refuse(exchange, jsonrpc_error(NULL, JSONRPC_INVALID_REQUEST,
                                                "only revision 2025-03-26 has batches"));
        return;
    }
    if (count == 0 || count > BATCH_LIMIT) {
        exchange_refuse(exchange, jsonrpc_error(NULL, JSONRPC_INVALID_REQUEST,
                                                "a batch holds 1 to %d messages", BATCH_LIMIT));
        return;
    }
    exchange->batch = true;
    for (size_t i = 0; i < count && !session->closed; i++)
        on_message(session, exchange, json_array_get(batch, i));
}

void mcp_session_receive_json(struct mcp_session *session, json_t *value, struct mcp_sink *sink)
{
    struct exchange *exchange = exchange_create(sink);
    session->holds++;
    if (json_is_array(value))
        on_batch(session, exchange, value);
    else
        on_message(session, exchange, value);
    exchange_drop(exchange);
    session_drop(session);
}

void mcp_session_receive(struct mcp_session *session, const char *bytes, size_t length,
                         struct mcp_sink *sink)
{
    json_t *refusal = NULL;
    AUTO(json_drop) json_t *value = jsonrpc_parse(bytes, length, &refusal);
    if (value != NULL) {
        mcp_session_receive_json(session, value, sink);
        return;
    }
    struct exchange *exchange = exchange_create(sink);
    exchange_refuse(exchange, refusal);
    exchange_drop(exchange);
}

struct mcp_session *mcp_session_open(struct mcp_server *server, void *context)
{
    struct mcp_session *session = mem_zalloc(sizeof(*session));
    *session = (struct mcp_session){.server = server, .context = context, .holds = 1};
    return session;
}

void mcp_session_close(struct mcp_session *session)
{
    session->closed = true;
    while (session->awaited.first != NULL)
        request_cancel(CONTAINER_OF(session->awaited.first, struct request, node));
    session_drop(session);
}

bool mcp_session_is_busy(const struct mcp_session *session)
{
    return session->awaited.count > 0;
}

/* Some clients read progress as an integer, so a whole number is written as one. */
static json_t *number_to_json(double number)
{
    bool whole = number >= 0 && number <= 0x1p53 && number == (double)(json_int_t)number;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

void mcp_call_progress(struct mcp_call *call, double progress, double total, const char *message)
{
    struct request *request = CONTAINER_OF(call, struct request, call);
    if (!call->wants_progress || call->cancelled)
        return;
    request->progress = progress > request->progress ? progress : request->progress + 1;

    json_t *params = json_pack("{s:O, s:o}", "progressToken", progress_token(request->params),
                               "progress", number_to_json(request->progress));
    if (total > 0 && total >= request->progress)
        json_object_set_new(params, "total", number_to_json(total));
    json_set_text(params, "message", message);

    AUTO(json_drop) json_t *notification = jsonrpc_notification("notifications/progress", params);
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, notification);
    request->exchange->sink->notify(request->exchange->sink, &text);
}

void mcp_call_finish(struct mcp_call *call, json_t *result)
{
    struct request *request = CONTAINER_OF(call, struct request, call);
    result = fit_result(request->session->server, result, request->stateless, call->tool == NULL);
    request_end(request, jsonrpc_result(request->id, result));
}

void mcp_call_fail(struct mcp_call *call, int code, const char *format, ...)
{
    struct request *request = CONTAINER_OF(call, struct request, call);
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *text = mem_vformat(format, args);
    va_end(args);
    request_end(request, jsonrpc_error(request->id, code, "%s", text));
}
