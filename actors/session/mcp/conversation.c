/* The sessions that have an id: whose they are, how many there may be, and how long they last. */
#include "actors/session/mcp/transport.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/http/sse.h"

enum {
    KEEP_ALIVE_MS = 25000 /* Proxies and clients drop a stream that stays silent. */
};

static void on_keep_alive(uv_timer_t *timer)
{
    const struct mcp_conversation *conversation = timer->data;
    if (conversation->stream->backlog == 0)
        http_respond_write(conversation->stream->request, SSE_KEEP_ALIVE, strlen(SSE_KEEP_ALIVE));
}

/* A busy session is touched again by its answer. */
static void on_idle(uv_timer_t *timer)
{
    struct mcp_conversation *conversation = timer->data;
    if (!mcp_session_is_busy(conversation->session))
        conversation_end(conversation);
}

void conversation_touch(struct mcp_conversation *conversation)
{
    const struct mcp_http *http = conversation->http;
    conversation->used_ms = uv_now(http->loop);
    if (conversation->stream != NULL)
        uv_timer_start(&conversation->timer, on_keep_alive, KEEP_ALIVE_MS, KEEP_ALIVE_MS);
    else if (http->config.session_idle_ms > 0)
        uv_timer_start(&conversation->timer, on_idle, (uint64_t)http->config.session_idle_ms, 0);
}

/* Clients often leave without a word, so a full table is no reason to refuse. But nobody can push
 * out another user's session, or one that is in use. */
static bool make_room(struct mcp_http *http, const char *user)
{
    if (http->conversations.entries.count < http->config.session_limit)
        return true;
    struct mcp_conversation *oldest = NULL;
    map_each(entry, &http->conversations) {
        struct mcp_conversation *other = entry->value;
        bool in_use = other->stream != NULL || mcp_session_is_busy(other->session);
        if (!in_use && text_equal(other->user, user) &&
            (oldest == NULL || other->used_ms < oldest->used_ms))
            oldest = other;
    }
    if (oldest == NULL)
        return false;
    conversation_end(oldest);
    return true;
}

struct mcp_conversation *conversation_start(struct mcp_visit *visit, struct mcp_visit *stream)
{
    struct mcp_http *http = visit->http;
    if (!make_room(http, visit->user)) {
        visit_reject(visit, 503,
                     jsonrpc_error(NULL, JSONRPC_SERVER_ERROR,
                                   "the limit of %zu sessions is reached",
                                   http->config.session_limit));
        return NULL;
    }
    struct mcp_conversation *conversation = mem_zalloc(sizeof(*conversation));
    *conversation = (struct mcp_conversation){
        .http = http,
        .id = mem_strdup(visit->session_id),
        .user = mem_strdup(visit->user),
        .session = mem_take(&visit->opened),
        .stream = stream,
    };
    uv_timer_init(http->loop, &conversation->timer);
    conversation->timer.data = conversation;
    map_put(&http->conversations, conversation->id, conversation);
    conversation_touch(conversation);
    return conversation;
}

struct mcp_conversation *conversation_join(struct mcp_visit *visit, bool has_stream)
{
    struct mcp_conversation *conversation = map_get(&visit->http->conversations, visit->session_id);
    if (conversation == NULL || (conversation->stream != NULL) != has_stream) {
        visit_fail(visit, 404, "the session is unknown or has ended; start a new one");
        return NULL;
    }
    if (!text_equal(conversation->user, visit->user)) {
        visit_fail(visit, 403, "the session belongs to another user");
        return NULL;
    }
    conversation_touch(conversation);
    return conversation;
}

static void on_closed(uv_handle_t *timer)
{
    struct mcp_conversation *conversation = timer->data;
    mem_free(&conversation->id);
    mem_free(&conversation->user);
    mem_free(&conversation);
}

void conversation_end(struct mcp_conversation *conversation)
{
    map_remove(&conversation->http->conversations, conversation->id);
    mcp_session_close(conversation->session);
    if (conversation->stream != NULL) /* Its client has gone: nothing else ends such a session. */
        visit_end(conversation->stream);
    uv_close((uv_handle_t *)&conversation->timer, on_closed);
}
