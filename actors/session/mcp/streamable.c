/* Streamable HTTP: a POST is answered with plain JSON, or with events if progress comes first. */
#include "actors/session/mcp/transport.h"

#include "proto/mcp/headers.h"
#include "runtime/base/text.h"
#include "runtime/http/sse.h"

static const char *header(const struct mcp_visit *visit, const char *name)
{
    return http_header_get(visit->request->headers, name);
}

static int status_for(int refusal, bool stateless)
{
    if (refusal == JSONRPC_INVALID_REQUEST)
        return 400;
    return refusal == JSONRPC_METHOD_NOT_FOUND && stateless ? 404 : 200;
}

static void respond(struct mcp_visit *visit, const struct buf *text, int refusal)
{
    if (visit->streaming) {
        if (text != NULL)
            visit_send_event(visit, "message", text);
        http_respond_end(visit->request);
    } else if (text != NULL) {
        http_respond(visit->request, status_for(refusal, visit->session_id == NULL),
                     "application/json", text->data, text->length);
    } else {
        http_respond(visit->request, 202, NULL, "", 0);
    }
}

static void on_answer(struct mcp_sink *sink, const struct buf *text, int refusal)
{
    struct mcp_visit *visit = CONTAINER_OF(sink, struct mcp_visit, sink);
    if (visit->request != NULL)
        respond(visit, text, refusal);
    if (visit->session_id != NULL) {
        struct kept_session *kept = map_get(&visit->http->kept, visit->session_id);
        if (kept != NULL)
            kept_session_touch(kept);
    }
    visit_end(visit);
}

/* Only a handshake that succeeds has its session kept. */
static void on_initialized(struct mcp_sink *sink, const struct buf *text, int refusal)
{
    struct mcp_visit *visit = CONTAINER_OF(sink, struct mcp_visit, sink);
    if (refusal == 0) {
        if (kept_session_start(visit, NULL) == NULL)
            return;
        http_add_header(visit->request, MCP_HEADER_SESSION, visit->session_id);
    }
    on_answer(sink, text, refusal);
}

static void on_notify(struct mcp_sink *sink, const struct buf *text)
{
    const struct mcp_visit *visit = CONTAINER_OF(sink, struct mcp_visit, sink);
    if (visit->request != NULL &&
        http_header_has(visit->request->headers, "Accept", SSE_CONTENT_TYPE))
        visit_notify(sink, text);
}

static void hand_over(struct mcp_visit *visit, struct mcp_session *session, json_t *body)
{
    bool handshake = visit->opened != NULL && visit->session_id != NULL;
    visit->sink = (struct mcp_sink){on_notify, handshake ? on_initialized : on_answer};
    visit->answering = true;
    mcp_session_receive_json(session, body, &visit->sink);
}

/* Returns NULL if the message suits the headers that it came with. */
static json_t *refusal_for(const struct mcp_visit *visit, json_t *body)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct jsonrpc_message message = {.kind = JSONRPC_NOTIFICATION};
    if (!json_is_array(body) && jsonrpc_decode(body, &message, &err) < 0)
        return jsonrpc_error(message.id, JSONRPC_INVALID_REQUEST, "%s", err.message);

    struct mcp_headers headers = {
        .version = header(visit, MCP_HEADER_VERSION),
        .method = header(visit, MCP_HEADER_METHOD),
        .name = header(visit, MCP_HEADER_NAME),
    };
    json_t *refusal = mcp_headers_refusal(&headers, &message);
    bool needs_handshake = visit->opened != NULL && visit->session_id != NULL;
    bool is_handshake = message.kind == JSONRPC_REQUEST && text_equal(message.method, "initialize");
    if (refusal == NULL && needs_handshake && !is_handshake)
        return jsonrpc_error(message.id, JSONRPC_SERVER_ERROR,
                             "send initialize first, and then its " MCP_HEADER_SESSION " header");
    return refusal;
}

static void on_posted(struct mcp_visit *visit, json_t *body)
{
    json_t *refusal = refusal_for(visit, body);
    if (refusal != NULL) {
        visit_reject(visit, 400, refusal);
    } else if (visit->opened != NULL) {
        hand_over(visit, visit->opened, body);
    } else {
        const struct kept_session *kept = kept_session_join(visit, false);
        if (kept != NULL)
            hand_over(visit, kept->session, body);
    }
}

static void on_post_admitted(struct mcp_visit *visit, struct mcp_caller *caller)
{
    bool stateless = mcp_revision_parse(header(visit, MCP_HEADER_VERSION)) == MCP_STATELESS;
    if (!stateless)
        visit->session_id = mem_strdup(header(visit, MCP_HEADER_SESSION));
    if (visit->session_id != NULL || visit_open_session(visit, caller, stateless))
        visit_read_body(visit);
}

/* Leaving is how a stateless client cancels. In a session it takes a notification. */
static void on_post_left(struct mcp_visit *visit)
{
    if (visit->opened != NULL)
        mcp_session_close(mem_take(&visit->opened));
}

static void on_delete_admitted(struct mcp_visit *visit, UNUSED struct mcp_caller *caller)
{
    visit->session_id = mem_strdup(header(visit, MCP_HEADER_SESSION));
    if (visit->session_id == NULL) {
        visit_fail(visit, 400, "name the session in the header " MCP_HEADER_SESSION);
        return;
    }
    struct kept_session *kept = kept_session_join(visit, false);
    if (kept == NULL)
        return;
    kept_session_end(kept);
    http_respond(visit->request, 200, NULL, "", 0);
    visit_end(visit);
}

const struct mcp_route mcp_route_post = {"POST", "/mcp", on_post_admitted, on_posted, on_post_left};
const struct mcp_route mcp_route_delete = {"DELETE", "/mcp", .admitted = on_delete_admitted};
