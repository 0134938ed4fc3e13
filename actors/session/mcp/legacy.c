/* HTTP+SSE: one GET carries every reply of a session, and each message is a POST of its own. */
#include "actors/session/mcp/transport.h"

#include "proto/limits.h"
#include "runtime/http/url.h"

enum {
    BACKLOG_LIMIT = 2 * LIMIT_MCP_MESSAGE
};

static void on_answer(struct mcp_sink *sink, const struct buf *text, UNUSED int refusal)
{
    if (text != NULL)
        visit_send_event(CONTAINER_OF(sink, struct mcp_visit, sink), "message", text);
}

static void on_stream_admitted(struct mcp_visit *visit, struct mcp_caller *caller)
{
    if (!visit_open_session(visit, caller, false) || kept_session_start(visit, visit) == NULL)
        return;
    visit->sink = (struct mcp_sink){visit_notify, on_answer};
    visit->answering = true;

    /* Behind a relay, only a relative URL keeps the client under the relay's path. */
    bool relayed = http_header_get(visit->request->headers, "X-Forwarded-Prefix") != NULL;
    AUTO(buf_free) struct buf url = {0};
    buf_printf(&url, "%s/message?sessionId=%s", relayed ? "." : "", visit->session_id);
    visit_send_event(visit, "endpoint", &url);
}

static void on_stream_left(struct mcp_visit *visit)
{
    kept_session_end(map_get(&visit->http->kept, visit->session_id));
}

static void on_message_admitted(struct mcp_visit *visit, UNUSED struct mcp_caller *caller)
{
    if (url_query_get(visit->request->query, "sessionId", &visit->session_id, NULL) < 0 ||
        visit->session_id == NULL)
        visit_fail(visit, 400, "post to the URL that the endpoint event gave, with its sessionId");
    else
        visit_read_body(visit);
}

static void on_posted(struct mcp_visit *visit, json_t *body)
{
    const struct kept_session *kept = kept_session_join(visit, true);
    if (kept == NULL)
        return;
    if (kept->stream->backlog > BACKLOG_LIMIT) {
        visit_fail(visit, 503, "read the answers that are waiting before you send more");
        return;
    }
    http_respond(visit->request, 202, NULL, "", 0);
    visit_end(visit);
    mcp_session_receive_json(kept->session, body, &kept->stream->sink);
}

const struct mcp_route mcp_route_stream = {"GET", "/sse", on_stream_admitted,
                                           .left = on_stream_left};
const struct mcp_route mcp_route_message = {"POST", "/message", on_message_admitted,
                                            .posted = on_posted};
