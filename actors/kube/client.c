/* Each call has one timer, whose every firing takes the call as far as it can go. */
#include "actors/kube/internal.h"
#include "proto/kubeapi/answer.h"
#include "runtime/base/backoff.h"
#include "runtime/base/list.h"
#include "runtime/base/random.h"
#include "runtime/io/handle.h"

enum {
    MOST_TURNS = 32,
    DEFAULT_TIMEOUT_MS = 8000,
    RETRY_FIRST_MS = 100,
    RETRY_MOST_MS = 2000,
    FENCE_POLL_MS = 100,
    MOST_DOUBTS = 5, /* Their pauses outlast the least time between two renewals. */
    LONGEST_RETRY_AFTER_S = 60,
};

struct renewal {
    uv_work_t work;
    struct kube_cluster *cluster;
    struct kube_client *client; /* NULL once it has closed. */
};

struct kube_client {
    uv_loop_t *loop;
    struct kube_cluster *cluster;
    struct web *web;
    struct list calls;
    struct list queue; /* Those that wait for a turn. */
    size_t turns;      /* Taken. */
    struct renewal *renewal;
};

struct kube_call {
    struct list_node node, in_queue;
    struct kube_client *client;
    struct kube_message message;
    bool text, fenced;
    int64_t deadline_ms;
    uv_timer_t timer;

    bool has_turn, wants_credential, streaming;
    struct web_call *attempt;
    const struct kube_credential *credential; /* Of that attempt. */
    unsigned failures, doubts;
    int status;
    struct berth_error failure; /* The latest. */

    void (*data)(void *user, const char *bytes, size_t length);
    kube_done_fn *done;
    void *user;
};

int64_t kube_backoff_ms(unsigned failures)
{
    int64_t delay_ms = backoff_ms(failures, RETRY_FIRST_MS, RETRY_MOST_MS);
    uint16_t chance;
    random_bytes(&chance, sizeof chance);
    return delay_ms - chance % (delay_ms / 2);
}

static void proceed(uv_timer_t *timer);

static void wake_at(struct kube_call *call, int64_t at_ms)
{
    int64_t delay_ms = (at_ms < call->deadline_ms ? at_ms : call->deadline_ms) - kube_clock_ms();
    uv_timer_start(&call->timer, proceed, delay_ms > 0 ? (uint64_t)delay_ms : 0, 0);
}

/* Turns. */

static bool take_turn(struct kube_call *call)
{
    struct kube_client *client = call->client;
    if (call->has_turn || call->data != NULL)
        return true;
    if (client->turns < MOST_TURNS) {
        client->turns++;
        call->has_turn = true;
    } else if (!list_holds(&client->queue, &call->in_queue)) {
        list_append(&client->queue, &call->in_queue);
    }
    return call->has_turn;
}

static void give_up_turn(struct kube_call *call)
{
    struct kube_client *client = call->client;
    if (list_holds(&client->queue, &call->in_queue))
        list_remove(&client->queue, &call->in_queue);
    if (!call->has_turn)
        return;
    call->has_turn = false;
    if (client->queue.first == NULL) {
        client->turns--;
        return;
    }
    struct kube_call *next = CONTAINER_OF(client->queue.first, struct kube_call, in_queue);
    list_remove(&client->queue, &next->in_queue);
    next->has_turn = true;
    wake_at(next, 0);
}

/* Credentials. */

static void renew(uv_work_t *work)
{
    kube_cluster_renew(CONTAINER_OF(work, struct renewal, work)->cluster);
}

static void on_renewed(uv_work_t *work, int status UNUSED)
{
    AUTO(mem_free) struct renewal *renewal = CONTAINER_OF(work, struct renewal, work);
    if (renewal->client == NULL)
        return;
    renewal->client->renewal = NULL;
    list_each(node, &renewal->client->calls) {
        struct kube_call *call = CONTAINER_OF(node, struct kube_call, node);
        if (call->wants_credential)
            wake_at(call, 0);
    }
}

static bool take_credential(struct kube_call *call)
{
    struct kube_client *client = call->client;
    kube_credential_drop(&call->credential);
    call->credential = kube_cluster_credential(client->cluster);
    call->wants_credential = call->credential == NULL;
    if (call->wants_credential && client->renewal == NULL) {
        client->renewal = mem_zalloc(sizeof *client->renewal);
        *client->renewal = (struct renewal){.cluster = client->cluster, .client = client};
        uv_queue_work(client->loop, &client->renewal->work, renew, on_renewed);
    }
    return !call->wants_credential;
}

/* Ending. */

void kube_call_cancel(struct kube_call *call)
{
    if (call == NULL)
        return;
    web_call_cancel(call->attempt);
    give_up_turn(call);
    list_remove(&call->client->calls, &call->node);
    kube_message_free(&call->message);
    kube_credential_drop(&call->credential);
    berth_error_clear(&call->failure);
    handle_close(&call->timer, call);
}

static void finish(struct kube_call *call, struct kube_answer answer)
{
    AUTO(berth_error_clear) struct berth_error err = call->failure;
    call->failure = (struct berth_error){0};
    answer.status = call->status;
    kube_call_cancel(call);
    if (call->done != NULL)
        call->done(call->user, &answer, err.reason != NULL ? &err : NULL);
    json_decref(answer.json);
    buf_free(&answer.text);
}

static void succeed(struct kube_call *call, struct http_response *response)
{
    struct kube_answer answer = {0};
    berth_error_clear(&call->failure);
    if (call->text) {
        answer.text = response->body;
        response->body = (struct buf){0};
    } else if (call->data == NULL && call->done != NULL) {
        answer.json = kube_parse(response->body.data, response->body.length, NULL);
        if (!json_is_object(answer.json))
            berth_fail(&call->failure, BERTH_REASON_GONE, "the API server's answer is not JSON");
    }
    finish(call, answer);
}

/* Attempts. */

static bool may_repeat(struct kube_call *call)
{
    if (call->status == 401) {
        kube_cluster_doubt(call->client->cluster, call->credential, &call->failure);
        return ++call->doubts <= MOST_DOUBTS;
    }
    if (call->status == 429 || berth_error_is(&call->failure, BERTH_REASON_UNREACHABLE))
        return true;
    return call->message.verb == KUBE_GET && !call->streaming &&
           (call->status >= 500 || berth_error_is(&call->failure, BERTH_REASON_GONE));
}

static int64_t pause_ms(struct kube_call *call, const struct http_response *response)
{
    const char *asked = response != NULL ? http_header_get(response->headers, "Retry-After") : NULL;
    long seconds = asked != NULL ? strtol(asked, NULL, 10) : 0;
    int64_t least_ms = seconds > 0 && seconds <= LONGEST_RETRY_AFTER_S ? seconds * 1000 : 0;
    return least_ms + kube_backoff_ms(++call->failures);
}

static void on_attempt_done(void *user, struct http_response *response,
                            const struct berth_error *err)
{
    struct kube_call *call = user;
    call->attempt = NULL;
    call->status = response != NULL ? response->status : 0;
    if (call->status / 100 == 2) {
        succeed(call, response);
        return;
    }
    if (response != NULL) {
        AUTO(json_drop) json_t *body = kube_parse(response->body.data, response->body.length, NULL);
        kube_refusal(call->status, body, &call->failure);
    } else {
        berth_fail_copy(&call->failure, err);
        berth_fail_context(&call->failure, "the API server at %s",
                           call->client->cluster->config.server);
    }
    int64_t again_ms = kube_clock_ms() + pause_ms(call, response);
    if (!may_repeat(call) || again_ms >= call->deadline_ms) {
        finish(call, (struct kube_answer){0});
        return;
    }
    give_up_turn(call);
    wake_at(call, again_ms);
}

static void on_attempt_data(void *user, const char *bytes, size_t length)
{
    struct kube_call *call = user;
    call->streaming = true;
    call->data(call->user, bytes, length);
}

static void expire(struct kube_call *call, bool shut_out)
{
    const char *cause =
        shut_out ? "this replica does not hold the Lease" : "the API server did not answer in time";
    if (call->attempt != NULL) {
        call->status = 0;
        berth_fail(&call->failure, BERTH_REASON_TIMEOUT, "%s", cause);
    } else if (call->failure.reason == NULL) {
        berth_fail(&call->failure, BERTH_REASON_UNREACHABLE, "%s", cause);
    }
    finish(call, (struct kube_answer){0});
}

static void proceed(uv_timer_t *timer)
{
    static const struct web_events whole = {.done = on_attempt_done};
    static const struct web_events in_pieces = {on_attempt_data, on_attempt_done};
    struct kube_call *call = CONTAINER_OF(timer, struct kube_call, timer);
    const struct kube_client *client = call->client;
    int64_t now_ms = kube_clock_ms();
    int64_t fence_ms = call->fenced ? client->cluster->fence_ms : INT64_MAX;
    bool shut_out = now_ms >= fence_ms;

    if (now_ms >= call->deadline_ms || (shut_out && call->attempt != NULL)) {
        expire(call, shut_out);
    } else if (shut_out) {
        give_up_turn(call);
        wake_at(call, now_ms + FENCE_POLL_MS);
    } else {
        if (call->attempt == NULL && take_turn(call) && take_credential(call))
            call->attempt = kube_message_send(&call->message, client->web, &client->cluster->config,
                                              call->credential, call->deadline_ms - now_ms,
                                              call->data != NULL ? &in_pieces : &whole, call);
        wake_at(call, fence_ms);
    }
}

struct kube_call *kube_call_stream(struct kube_client *client, const struct kube_request *request,
                                   void (*data)(void *user, const char *bytes, size_t length),
                                   kube_done_fn *done, void *user)
{
    struct kube_call *call = mem_zalloc(sizeof *call);
    *call = (struct kube_call){
        .client = client,
        .message = kube_message_new(client->cluster, request),
        .text = request->text,
        .fenced = request->verb != KUBE_GET && !request->unfenced,
        .deadline_ms =
            kube_clock_ms() + (request->timeout_ms != 0 ? request->timeout_ms : DEFAULT_TIMEOUT_MS),
        .data = data,
        .done = done,
        .user = user,
    };
    list_append(&client->calls, &call->node);
    uv_timer_init(client->loop, &call->timer);
    wake_at(call, 0);
    return call;
}

struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request,
                                  kube_done_fn *done, void *user)
{
    return kube_call_stream(client, request, NULL, done, user);
}

struct kube_client *kube_client_new(uv_loop_t *loop, struct kube_cluster *cluster)
{
    struct kube_client *client = mem_zalloc(sizeof *client);
    *client = (struct kube_client){.loop = loop, .cluster = cluster, .web = web_new(loop)};
    return client;
}

void kube_client_close(struct kube_client *client)
{
    if (client == NULL)
        return;
    list_each(node, &client->calls)
        kube_call_cancel(CONTAINER_OF(node, struct kube_call, node));
    if (client->renewal != NULL)
        client->renewal->client = NULL;
    web_close(client->web);
    free(client);
}

uv_loop_t *kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}

int64_t kube_client_watch_ms(const struct kube_client *client)
{
    return client->cluster->watch_ms;
}
