/* POST /v1/decision. Its errors for a bad body or method are those of Omnia's policy broker. */
#include "actors/api/request.h"
#include "actors/policy/policy.h"
#include "proto/limits.h"
#include "proto/omnia.h"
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

static char *runtime_named_in(const struct buf *body)
{
    AUTO(json_drop)
    json_t *call =
        json_parse_with(body->data, body->length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    const char *name = json_get_text(json_object_get(call, "headers"), OMNIA_HEADER_AGENT);
    return mem_strdup(name != NULL ? name
                                   : json_get_text(json_object_get(call, "identity"), "agent"));
}

/* Leaves the key empty for the owner, who may speak for any runtime. */
static int find_caller(const struct api_request *request, struct sandbox_key *key,
                       struct berth_error *err)
{
    if (request->account != NULL)
        key->runtime = runtime_named_in(&request->http->body);
    else if (request->token == NULL)
        return 0;
    return request_confine(request, key, err);
}

static void on_body(void *user, struct http_request *http)
{
    struct api_request *request = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key caller = {0};
    if (find_caller(request, &caller, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    struct policy_decide *decide = message_new(&policy_decide_type);
    decide->text = http->body;
    http->body = (struct buf){0};
    decide->namespace = mem_take(&caller.namespace);
    decide->runtime = mem_take(&caller.runtime);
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
