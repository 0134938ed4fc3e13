/* POST /v1/decision. Its errors for a bad body or method are those of Omnia's policy broker. */
#include "actors/api/request.h"
#include "actors/api/tokens.h"
#include "actors/policy/policy.h"
#include "proto/limits.h"
#include "runtime/actor/post.h"

enum {
    DECISION_TIMEOUT_MS = 20 * 1000
};

static void refuse_malformed(struct api_request *request)
{
    request_answer(request, 400, json_pack("{s:s}", "error", "malformed_request"));
}

static void on_decided(struct actor *self UNUSED, void *context, void *reply,
                       const struct berth_error *err)
{
    struct api_request *request = context;
    struct policy_decided *decided = reply;
    request->ask = NULL;
    if (err == NULL)
        request_answer(request, 200, mem_take(&decided->answer));
    else if (berth_error_is(err, BERTH_REASON_BAD_REQUEST))
        refuse_malformed(request);
    else if (actor_error_is_undecided(err) || berth_error_is(err, BERTH_REASON_NO_SUCH_ACTOR))
        request_refuse(request, BERTH_REASON_OVERLOADED, "no decision was made (%s); try again",
                       err->message);
    else
        request_fail(request, err);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct api_request *request = user;
    if (request->http->body.length + length > LIMIT_API_BODY)
        refuse_malformed(request);
    else
        buf_add(&request->http->body, bytes, length);
}

static void on_body(void *user, struct http_request *http)
{
    struct api_request *request = user;
    struct policy_decide *decide = message_new(&policy_decide_type);
    decide->text = http->body;
    http->body = (struct buf){0};
    if (request->token != NULL) {
        struct token token = token_decode(request->token);
        decide->namespace = mem_strdup(token.namespace);
        decide->runtime = mem_strdup(token.runtime);
    }
    request->ask = actor_ask_named(request->api->self, request->api->options->uplink, POLICY_KIND,
                                   POLICY_NAME, decide, DECISION_TIMEOUT_MS, on_decided, request);
}

void handle_decision(struct api_request *request)
{
    static const struct http_request_events events = {on_data, on_body, .gone = request_end};
    if (request->http->body_length > LIMIT_API_BODY) {
        refuse_malformed(request);
        return;
    }
    http_watch(request->http, &events, request);
    http_read_body(request->http, SIZE_MAX);
}

void handle_decision_method(struct api_request *request)
{
    http_add_header(request->http, "Allow", "POST");
    request_answer(request, 405, json_pack("{s:s}", "error", "method_not_allowed"));
}
