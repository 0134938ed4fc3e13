#include "actors/session/service.h"

#include <stdlib.h>

#include "proto/api/error.h"
#include "proto/omnia.h"
#include "runtime/http/bearer.h"

struct service_call {
    struct list_node node;
    struct service *service;
    char *path, *authorization, *delegation;
    struct buf body;
    int64_t timeout_ms;
    bool revives;
    service_done *done;
    void *user;
};

struct revival {
    struct message head;
    const struct service_access *access;
    struct service_call *call; /* Not for the work pool. */
    struct berth_error err;
};

static void revival_clear(struct message *message)
{
    berth_error_clear(&CONTAINER_OF(message, struct revival, head)->err);
}

const struct message_type service_revival_type = {
    .name = "service_revival",
    .size = sizeof(struct revival),
    .clear = revival_clear,
};

static void call_free(struct service_call *call)
{
    list_remove(&call->service->calls, &call->node);
    free(call->path);
    free(call->authorization);
    free(call->delegation);
    buf_free(&call->body);
    free(call);
}

static void finish(struct service_call *call, const json_t *answer, const struct berth_error *err)
{
    struct service *service = call->service;
    if (call->done != NULL)
        call->done(call->user, answer, err);
    call_free(call);
    if (service->calls.count == 0 && service->idle != NULL)
        service->idle(service);
}

static void revive(void *job)
{
    struct revival *revival = job;
    revival->access->revive(revival->access->revive_context, &revival->err);
}

static void on_failure(struct service_call *call, const struct berth_error *cause)
{
    bool gone =
        berth_error_is(cause, BERTH_REASON_UNREACHABLE) || berth_error_is(cause, BERTH_REASON_GONE);
    if (gone && call->revives && call->done != NULL) {
        struct revival *revival = message_new(&service_revival_type);
        revival->access = call->service->access;
        revival->call = call;
        call->revives = false;
        actor_work(call->service->self, revive, revival);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, cause->reason, "berth's service did not answer: %s", cause->message);
    finish(call, NULL, &err);
}

static void on_done(void *user, struct http_response *response, const struct berth_error *cause)
{
    if (cause != NULL) {
        on_failure(user, cause);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *answer = NULL;
    int outcome = api_answer_decode(response->status, buf_text(&response->body),
                                    response->body.length, &answer, &err);
    finish(user, answer, outcome < 0 ? &err : NULL);
}

static void send_call(struct service_call *call)
{
    static const struct http_call_events events = {.done = on_done};
    struct http_header headers[4] = {{"Content-Type", "application/json"}};
    size_t count = 1;
    if (call->authorization != NULL)
        headers[count++] = (struct http_header){"Authorization", call->authorization};
    if (call->delegation != NULL)
        headers[count++] = (struct http_header){OMNIA_HEADER_DELEGATION, call->delegation};
    struct http_call_options options = {
        .method = call->body.length > 0 ? "POST" : "GET",
        .target = call->path,
        .headers = headers,
        .body = call->body.data,
        .body_length = (int64_t)call->body.length,
        .timeout_ms = call->timeout_ms,
    };
    http_call_start(call->service->http, &options, &events, call);
}

void service_on_revival(UNUSED struct actor *self, void *message)
{
    struct revival *revival = message;
    if (revival->err.reason != NULL)
        finish(revival->call, NULL, &revival->err);
    else
        send_call(revival->call);
}

struct service_call *service_call(struct service *service, const struct service_request *request,
                                  service_done *done, void *user)
{
    const struct service_access *access = service->access;
    struct service_call *call = mem_zalloc(sizeof *call);
    *call = (struct service_call){
        .service = service,
        .path = mem_strdup(request->path),
        .authorization = request->token != NULL
                             ? bearer_authorization(request->token, NULL)
                             : bearer_authorization(access->token, access->token_file),
        .delegation = mem_strdup(request->delegation),
        .timeout_ms = request->timeout_ms,
        .revives = request->revives && access->revive != NULL,
        .done = done,
        .user = user,
    };
    if (request->body != NULL)
        json_write(&call->body, request->body);
    json_decref(request->body);
    list_append(&service->calls, &call->node);
    send_call(call);
    return call;
}

void service_abandon(struct service_call **slot)
{
    struct service_call *call = mem_take(slot);
    if (call != NULL)
        call->done = NULL;
}

void service_open(struct service *service, struct actor *self, const struct service_access *access)
{
    *service = (struct service){
        .self = self,
        .access = access,
        .http = http_client_new(actor_loop(self), &access->endpoint, access->tls),
    };
}

void service_close(struct service *service)
{
    http_client_close(service->http);
    list_each(node, &service->calls)
        call_free(CONTAINER_OF(node, struct service_call, node));
}
