/* libcurl may not be entered from its own callbacks, so those only gather. Owners hear afterwards,
 * when they are free to start and cancel calls. */
#include "runtime/web/web.h"

#include "runtime/base/list.h"
#include "runtime/io/handle.h"
#include "runtime/web/transfer.h"

enum {
    KEPT_CONNECTIONS = 64
};

struct web {
    CURLM *multi;
    uv_timer_t timer;  /* libcurl's. */
    uv_timer_t herald; /* Reports the calls that libcurl was never given. */
    struct list calls;
    struct list pollers;
};

struct web_call {
    struct list_node node;
    struct web *web;
    struct transfer transfer;
    bool ended;
    CURLcode code;
    const struct web_events *events;
    void *user;
};

struct poller {
    struct list_node node;
    struct web *web;
    curl_socket_t fd;
    uv_poll_t poll;
};

void web_call_cancel(struct web_call *call)
{
    if (call == NULL)
        return;
    list_remove(&call->web->calls, &call->node);
    curl_multi_remove_handle(call->web->multi, call->transfer.easy);
    transfer_close(&call->transfer);
    free(call);
}

static void tell(struct web_call *call)
{
    const struct web_events *events = call->events;
    void *user = call->user;
    if (transfer_has_piece(&call->transfer)) {
        AUTO(buf_free) struct buf piece = call->transfer.body;
        call->transfer.body = (struct buf){0};
        events->data(user, piece.data, piece.length);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(http_response_free) struct http_response response = {0};
    bool answered = transfer_outcome(&call->transfer, call->code, &response, &err) == 0;
    web_call_cancel(call);
    events->done(user, answered ? &response : NULL, answered ? NULL : &err);
}

static struct web_call *first_with_news(const struct web *web)
{
    list_each(node, &web->calls) {
        struct web_call *call = CONTAINER_OF(node, struct web_call, node);
        if (call->ended || transfer_has_piece(&call->transfer))
            return call;
    }
    return NULL;
}

/* An owner may end any call, so each search begins afresh. */
static void tell_all(struct web *web)
{
    for (struct web_call *call; (call = first_with_news(web)) != NULL;)
        tell(call);
}

static void drive(struct web *web, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(web->multi, fd, readiness, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(web->multi, &count)) != NULL;) {
        char *private = NULL;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &private);
        struct web_call *call = (void *)private;
        call->ended = true;
        call->code = news->data.result;
    }
    tell_all(web);
}

static void on_timer(uv_timer_t *timer)
{
    drive(CONTAINER_OF(timer, struct web, timer), CURL_SOCKET_TIMEOUT, 0);
}

static void on_herald(uv_timer_t *timer)
{
    tell_all(CONTAINER_OF(timer, struct web, herald));
}

static int set_timer(CURLM *multi UNUSED, long delay_ms, void *context)
{
    struct web *web = context;
    if (delay_ms < 0)
        uv_timer_stop(&web->timer);
    else /* The loop's clock is coarser than libcurl's, which ignores a call that comes early. */
        uv_timer_start(&web->timer, on_timer, delay_ms > 0 ? (uint64_t)delay_ms + 2 : 0, 0);
    return 0;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    const struct poller *poller = CONTAINER_OF(poll, struct poller, poll);
    int readiness = ((events & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
                    ((events & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0);
    /* After an error, reading finds what the peer had sent, and then the cause. */
    drive(poller->web, poller->fd, status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : readiness);
}

static void poller_close(struct poller *poller)
{
    list_remove(&poller->web->pollers, &poller->node);
    handle_close(&poller->poll, poller);
}

static struct poller *poller_open(struct web *web, curl_socket_t fd)
{
    struct poller *poller = mem_zalloc(sizeof *poller);
    *poller = (struct poller){.web = web, .fd = fd};
    if (uv_poll_init_socket(web->timer.loop, &poller->poll, fd) < 0) {
        free(poller);
        return NULL;
    }
    list_append(&web->pollers, &poller->node);
    curl_multi_assign(web->multi, fd, poller);
    return poller;
}

/* A call whose socket cannot be polled ends at its timeout. */
static int set_interest(CURL *easy UNUSED, curl_socket_t fd, int interest, void *context,
                        void *assigned)
{
    struct poller *poller = assigned;
    if (interest == CURL_POLL_REMOVE) {
        if (poller != NULL)
            poller_close(poller);
    } else if (poller != NULL || (poller = poller_open(context, fd)) != NULL) {
        uv_poll_start(&poller->poll,
                      ((interest & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                          ((interest & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0),
                      on_ready);
    }
    return 0;
}

struct web_call *web_call_start(struct web *web, const struct web_request *request,
                                const struct web_events *events, void *user)
{
    struct web_call *call = mem_zalloc(sizeof *call);
    *call = (struct web_call){.web = web, .events = events, .user = user};
    list_append(&web->calls, &call->node);
    transfer_open(&call->transfer, request, events->data != NULL);
    curl_easy_setopt(call->transfer.easy, CURLOPT_PRIVATE, call);
    if (call->transfer.refusal.reason != NULL ||
        curl_multi_add_handle(web->multi, call->transfer.easy) != CURLM_OK) {
        call->ended = true;
        call->code = CURLE_FAILED_INIT;
        uv_timer_start(&web->herald, on_herald, 0, 0);
    }
    return call;
}

struct web *web_new(uv_loop_t *loop)
{
    struct web *web = mem_zalloc(sizeof *web);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        (web->multi = curl_multi_init()) == NULL)
        abort();
    uv_timer_init(loop, &web->timer);
    uv_timer_init(loop, &web->herald);
    curl_multi_setopt(web->multi, CURLMOPT_SOCKETFUNCTION, set_interest);
    curl_multi_setopt(web->multi, CURLMOPT_SOCKETDATA, web);
    curl_multi_setopt(web->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(web->multi, CURLMOPT_TIMERDATA, web);
    curl_multi_setopt(web->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    return web;
}

static void on_herald_closed(uv_handle_t *herald)
{
    struct web *web = CONTAINER_OF(herald, struct web, herald);
    handle_close(&web->timer, web);
}

void web_close(struct web *web)
{
    if (web == NULL)
        return;
    list_each(node, &web->calls)
        web_call_cancel(CONTAINER_OF(node, struct web_call, node));
    curl_multi_setopt(web->multi, CURLMOPT_SOCKETFUNCTION, NULL);
    list_each(node, &web->pollers)
        poller_close(CONTAINER_OF(node, struct poller, node));
    curl_multi_cleanup(web->multi);
    uv_timer_stop(&web->timer);
    uv_close((uv_handle_t *)&web->herald, on_herald_closed);
}
