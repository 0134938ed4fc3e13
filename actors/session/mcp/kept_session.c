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
    const struct kept_session *kept = timer->data;
    if (kept->stream->backlog == 0)
        http_respond_write(kept->stream->request, SSE_KEEP_ALIVE, strlen(SSE_KEEP_ALIVE));
}

/* A busy session is touched again by its answer. */
static void on_idle(uv_timer_t *timer)
{
    struct kept_session *kept = timer->data;
    if (!mcp_session_is_busy(kept->session))
        kept_session_end(kept);
}

void kept_session_touch(struct kept_session *kept)
{
    const struct mcp_http *http = kept->http;
    kept->used_ms = uv_now(http->loop);
    if (kept->stream != NULL)
        uv_timer_start(&kept->timer, on_keep_alive, KEEP_ALIVE_MS, KEEP_ALIVE_MS);
    else if (http->config.session_idle_ms > 0)
        uv_timer_start(&kept->timer, on_idle, (uint64_t)http->config.session_idle_ms, 0);
}

/* Clients often leave without a word, so a full table is no reason to refuse. But nobody can push
 * out another user's session, or one that is in use. */
static bool make_room(struct mcp_http *http, const char *user)
{
    if (http->kept.entries.count < http->config.session_limit)
        return true;
    struct kept_session *oldest = NULL;
    map_each(entry, &http->kept) {
        struct kept_session *other = entry->value;
        bool in_use = other->stream != NULL || mcp_session_is_busy(other->session);
        if (!in_use && text_equal(other->user, user) &&
            (oldest == NULL || other->used_ms < oldest->used_ms))
            oldest = other;
    }
    if (oldest == NULL)
        return false;
    kept_session_end(oldest);
    return true;
}

struct kept_session *kept_session_start(struct mcp_visit *visit, struct mcp_visit *stream)
{
    struct mcp_http *http = visit->http;
    if (!make_room(http, visit->user)) {
        visit_reject(visit, 503,
                     jsonrpc_error(NULL, JSONRPC_SERVER_ERROR,
                                   "the limit of %zu sessions is reached",
                                   http->config.session_limit));
        return NULL;
    }
    struct kept_session *kept = mem_zalloc(sizeof(*kept));
    *kept = (struct kept_session){
        .http = http,
        .id = mem_strdup(visit->session_id),
        .user = mem_strdup(visit->user),
        .session = mem_take(&visit->opened),
        .stream = stream,
    };
    uv_timer_init(http->loop, &kept->timer);
    kept->timer.data = kept;
    map_put(&http->kept, kept->id, kept);
    kept_session_touch(kept);
    return kept;
}

struct kept_session *kept_session_join(struct mcp_visit *visit, bool has_stream)
{
    struct kept_session *kept = map_get(&visit->http->kept, visit->session_id);
    if (kept == NULL || (kept->stream != NULL) != has_stream) {
        visit_fail(visit, 404, "the session is unknown or has ended; start a new one");
        return NULL;
    }
    if (!text_equal(kept->user, visit->user)) {
        visit_fail(visit, 403, "the session belongs to another user");
        return NULL;
    }
    kept_session_touch(kept);
    return kept;
}

static void on_closed(uv_handle_t *timer)
{
    struct kept_session *kept = timer->data;
    mem_free(&kept->id);
    mem_free(&kept->user);
    mem_free(&kept);
}

void kept_session_end(struct kept_session *kept)
{
    map_remove(&kept->http->kept, kept->id);
    mcp_session_close(kept->session);
    if (kept->stream != NULL) /* Its client has gone: nothing else ends such a session. */
        visit_end(kept->stream);
    uv_close((uv_handle_t *)&kept->timer, on_closed);
}
