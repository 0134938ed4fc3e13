#include "actors/session/service.h"

#include <stdlib.h>

#include "proto/api/error.h"
#include "proto/omnia.h"
#include "runtime/http/bearer.h"

enum {
    IDENTIFY_TIMEOUT_MS = 10 * 1000
};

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

/* What must be done in the work pool before a call is sent. */
struct chore {
    struct message head;
    const struct service_access *access;
    struct service_call *call; /* Not for the work pool. */
    json_t *body;              /* To refresh, or NULL to start the service. */
    struct berth_error err;
};

static void chore_clear(struct message *message)
{
    struct chore *chore = CONTAINER_OF(message, struct chore, head);
    json_decref(chore->body);
    berth_error_clear(&chore->err);
}

const struct message_type service_chore_type = {
    .name = "service_chore",
    .size = sizeof(struct chore),
    .clear = chore_clear,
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
    struct chore *chore = job;
    chore->access->revive(chore->access->revive_context, &chore->err);
}

static void refresh(void *job)
{
    struct chore *chore = job;
    chore->access->refresh(chore->access->refresh_context, chore->body);
}

/* Takes `body`. */
static void prepare(struct service_call *call, void (*work)(void *job), json_t *body)
{
    struct chore *chore = message_new(&service_chore_type);
    chore->access = call->service->access;
    chore->call = call;
    chore->body = body;
    actor_work(call->service->self, work, chore);
}

static void on_failure(struct service_call *call, const struct berth_error *cause)
{
    bool gone =
        berth_error_is(cause, BERTH_REASON_UNREACHABLE) || berth_error_is(cause, BERTH_REASON_GONE);
    if (gone && call->revives && call->done != NULL) {
        call->revives = false;
        prepare(call, revive, NULL);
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

void service_on_chore(UNUSED struct actor *self, void *message)
{
    struct chore *chore = message;
    if (chore->body != NULL)
        json_write(&chore->call->body, chore->body);
    if (chore->err.reason != NULL)
        finish(chore->call, NULL, &chore->err);
    else
        send_call(chore->call);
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
    list_append(&service->calls, &call->node);
    if (request->refreshes && access->refresh != NULL) {
        prepare(call, refresh, request->body);
        return call;
    }
    if (request->body != NULL)
        json_write(&call->body, request->body);
    json_decref(request->body);
    send_call(call);
    return call;
}

void service_abandon(struct service_call **slot)
{
    struct service_call *call = mem_take(slot);
    if (call != NULL)
        call->done = NULL;
}

struct service_call *service_identify(struct service *service, const char *token,
                                      service_done *done, void *user)
{
    struct service_request request = {
        .path = "/v1/whoami",
        .token = token,
        .timeout_ms = IDENTIFY_TIMEOUT_MS,
        .revives = true,
    };
    return service_call(service, &request, done, user);
}

bool service_refused_token(const struct berth_error *err)
{
    return berth_error_is(err, BERTH_REASON_UNAUTHENTICATED) ||
           berth_error_is(err, BERTH_REASON_FORBIDDEN);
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
