#include "bench/visit.h"

#include <stdlib.h>
#include <string.h>

#include "bench/bash_call.h"
#include "bench/bench.h"
#include "proto/api/error.h"
#include "proto/duration.h"
#include "runtime/base/text.h"
#include "runtime/http/bearer.h"

#define REASON_TOO_MANY_OPEN "TooManyOpen"
#define REASON_TOOL_FAILED "ToolFailed"

enum {
    MS = 1000,
    PATIENCE_MS = 60 * MS, /* For a release, and for an acquire past its own timeout. */
    OUTPUT_SHOWN = 200,    /* The last bytes of a command that failed. */
    RELEASE_ATTEMPTS = 10,
    FIRST_SERVER_STATUS = 500,
};

#define RETRY_SECONDS 0.1 /* Times the attempts so far. */

struct visit {
    struct list_node node;
    struct visits *visits;
    size_t number;
    enum stage stage;
    double due, stage_began;
    bool counted;                /* As refused or interrupted. All that is left is to release it. */
    struct http_client *sandbox; /* During a call that does not go by the service. */
    struct http_call *call;      /* NULL while a release waits to be tried again. */
    unsigned attempts;
    double retry_at;
};

static void on_acquired(void *user, struct http_response *response, const struct berth_error *err);
static void on_called(void *user, struct http_response *response, const struct berth_error *err);
static void on_released(void *user, struct http_response *response, const struct berth_error *err);
static void on_recalled(void *user, struct http_response *response, const struct berth_error *err);

static const struct http_call_events acquire_events = {.done = on_acquired};
static const struct http_call_events call_events = {.done = on_called};
static const struct http_call_events release_events = {.done = on_released};
static const struct http_call_events recall_events = {.done = on_recalled};

/* Requests. */

/* Takes `body`, and fills in the rest of `options`. */
static struct http_call *post(struct http_client *client, struct http_call_options options,
                              json_t *body, const struct http_call_events *events, void *user)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, body);
    json_decref(body);
    options.method = "POST";
    options.body = text.data;
    options.body_length = (int64_t)text.length;
    return http_call_start(client, &options, events, user);
}

static char *authorization_of(const struct visits *visits)
{
    return bearer_authorization(visits->plan->client.token, visits->plan->client.token_file);
}

/* The visit's acquire, or a release of it. */
static struct http_call *post_key(const struct visit *visit, const struct http_call_events *events,
                                  void *user)
{
    const struct plan *plan = visit->visits->plan;
    AUTO(mem_free) char *session = mem_format("%s-%zu", plan->key.session, visit->number);
    struct sandbox_key key = plan->key;
    key.session = session;
    AUTO(mem_free) char *authorization = authorization_of(visit->visits);
    const struct http_header headers[] = {{"Content-Type", "application/json"},
                                          {authorization ? "Authorization" : NULL, authorization},
                                          {0}};
    bool acquires = events == &acquire_events;
    const struct http_call_options options = {
        .target = acquires ? "/v1/sandboxes/acquire" : "/v1/sandboxes/release",
        .headers = headers,
        .timeout_ms = PATIENCE_MS + (acquires ? plan->timeout_ms : 0)};
    json_t *body =
        acquires ? acquire_request_encode(&key, NULL, plan->timeout_ms) : sandbox_key_encode(&key);
    return post(visit->visits->service, options, body, events, user);
}

/* Returns NULL, and says why, unless the request succeeded. */
static json_t *read_answer(const struct http_response *response, const struct berth_error *failure,
                           struct berth_error *err)
{
    json_t *answer = NULL;
    if (response == NULL)
        berth_fail_copy(err, failure);
    else
        api_answer_decode(response->status, buf_text(&response->body), response->body.length,
                          &answer, err);
    return answer;
}

/* Accounts. */

static void enter(struct visit *visit, enum stage stage)
{
    visit->stage = stage;
    visit->stage_began = bench_seconds();
}

static void record(const struct visit *visit, enum stage stage, double began)
{
    if (!visit->counted)
        histogram_add(&visit->visits->tally->latencies[stage], (bench_seconds() - began) * MS);
}

static void refuse(struct visit *visit, const struct berth_error *err)
{
    if (!visit->counted)
        tally_refusal(visit->visits->tally, visit->stage, err);
    visit->counted = true;
}

static void leave_sandbox(struct visit *visit)
{
    if (visit->sandbox != NULL)
        http_client_close(mem_take(&visit->sandbox));
}

static void end(struct visit *visit)
{
    struct visits *visits = visit->visits;
    record(visit, STAGE_WHOLE, visit->due);
    visits->tally->completed += !visit->counted;
    visits->last_ended = bench_seconds();
    list_remove(&visits->open, &visit->node);
    leave_sandbox(visit);
    free(visit);
}

/* The release. */

static void send_release(struct visit *visit)
{
    visit->attempts++;
    visit->call = post_key(visit, &release_events, visit);
}

static void release(struct visit *visit)
{
    leave_sandbox(visit);
    enter(visit, STAGE_RELEASE);
    send_release(visit);
}

static void on_released(void *user, struct http_response *response, const struct berth_error *err)
{
    struct visit *visit = user;
    AUTO(berth_error_clear) struct berth_error problem = {0};
    AUTO(json_drop) json_t *answer = read_answer(response, err, &problem);
    if (answer != NULL)
        record(visit, STAGE_RELEASE, visit->stage_began);
    else
        refuse(visit, &problem);

    bool is_gone = answer != NULL || berth_error_is(&problem, BERTH_REASON_UNKNOWN_CLAIM);
    if (!is_gone && visit->attempts < RELEASE_ATTEMPTS) {
        visit->call = NULL;
        visit->retry_at = bench_seconds() + RETRY_SECONDS * visit->attempts;
        return;
    }
    visit->visits->tally->unreleased += !is_gone;
    end(visit);
}

static void on_recalled(void *user, struct http_response *response UNUSED,
                        const struct berth_error *err UNUSED)
{
    struct visits *visits = user;
    visits->recalls--;
}

/* The call. */

static int check_result(const struct visit *visit, const json_t *answer, struct berth_error *err)
{
    const char *output = bash_call_output(answer);
    const char *complaint = json_get_text(json_object_get(answer, "error"), "message");
    if (output == NULL)
        return berth_fail(err, REASON_TOOL_FAILED, "%s; without a Bash tool, use --no-call",
                          complaint != NULL ? complaint : "there was no result");
    size_t skipped = strlen(output) > OUTPUT_SHOWN ? strlen(output) - OUTPUT_SHOWN : 0;
    if (bash_call_failed(answer))
        return berth_fail(err, REASON_TOOL_FAILED, "%s%s", skipped > 0 ? "..." : "",
                          output + skipped);
    if (visit->visits->plan->bash == NULL && !bash_call_is_sum(answer, visit->number))
        return berth_fail(err, BERTH_REASON_BAD_ANSWER, "Bash got a sum wrong: %s", output);
    return 0;
}

static void on_called(void *user, struct http_response *response, const struct berth_error *err)
{
    struct visit *visit = user;
    AUTO(berth_error_clear) struct berth_error problem = {0};
    AUTO(json_drop) json_t *answer = read_answer(response, err, &problem);
    if (answer == NULL || check_result(visit, answer, &problem) < 0)
        refuse(visit, &problem);
    record(visit, STAGE_CALL, visit->stage_began);
    release(visit);
}

/* A caller on the service's socket reaches the sandbox's own, and any other goes by the relay. The
 * token goes nowhere but to the service. */
static void call(struct visit *visit, const struct claim_grant *grant)
{
    const struct visits *visits = visit->visits;
    const struct plan *plan = visits->plan;
    const char *address = addresses_find(&grant->addresses, "mcp");
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (text_starts_with(plan->client.address, "unix:") && address != NULL &&
        endpoint_parse(address, &endpoint, NULL) == 0 && endpoint.socket_path != NULL)
        visit->sandbox = http_client_new(visits->loop, &endpoint, NULL);

    bool relayed = visit->sandbox == NULL;
    AUTO(mem_free) char *authorization = relayed ? authorization_of(visits) : NULL;
    AUTO(mem_free) struct http_header *headers = bash_call_headers(authorization);
    AUTO(mem_free) char *relay = mem_format("/v1/claims/%s/ports/mcp/mcp", grant->claim);
    const struct http_call_options options = {
        .target = relayed ? relay : "/mcp", .headers = headers, .timeout_ms = plan->timeout_ms};
    json_t *body = plan->bash ? bash_call_request(plan->bash) : bash_call_sum(visit->number);
    enter(visit, STAGE_CALL);
    visit->call =
        post(relayed ? visits->service : visit->sandbox, options, body, &call_events, visit);
}

/* The acquire. */

static int check_grant(const struct visit *visit, const json_t *answer, struct claim_grant *grant,
                       struct berth_error *err)
{
    if (answer == NULL || claim_grant_decode(answer, grant, err) < 0)
        return -1;
    if (grant->phase == CLAIM_BOUND)
        return 0;
    struct duration_text waited = duration_format(visit->visits->plan->timeout_ms);
    if (grant->phase == CLAIM_QUEUED)
        return berth_fail(err, "StillQueued", "no slot under maxConcurrent within %s", waited.text);
    return berth_fail(err, "StillStarting", "the sandbox was not ready within %s", waited.text);
}

static bool may_have_claim(const struct http_response *response, const struct berth_error *err)
{
    if (response == NULL)
        return !berth_error_is(err, BERTH_REASON_UNREACHABLE) &&
               !berth_error_is(err, BERTH_REASON_TLS);
    return response->status / 100 == 2 || response->status >= FIRST_SERVER_STATUS;
}

static void on_acquired(void *user, struct http_response *response, const struct berth_error *err)
{
    struct visit *visit = user;
    AUTO(berth_error_clear) struct berth_error problem = {0};
    AUTO(json_drop) json_t *answer = read_answer(response, err, &problem);
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    if (check_grant(visit, answer, &grant, &problem) < 0)
        refuse(visit, &problem);
    record(visit, STAGE_ACQUIRE, visit->due);

    if (!may_have_claim(response, err))
        end(visit);
    else if (visit->counted || !visit->visits->plan->calls)
        release(visit);
    else
        call(visit, &grant);
}

/* All of them. */

void visits_open(struct visits *visits, uv_loop_t *loop, const struct plan *plan,
                 struct tally *tally)
{
    *visits = (struct visits){.plan = plan, .tally = tally, .loop = loop};
    struct berth_error err = {0};
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(plan->client.address, &endpoint, &err) < 0)
        bench_fail("%s", err.message);
    visits->tls = endpoint.tls ? tls_client_new(plan->client.ca_file, &err) : NULL;
    if (endpoint.tls && visits->tls == NULL)
        bench_fail("%s", err.message);
    visits->service = http_client_new(loop, &endpoint, visits->tls);
}

void visits_close(struct visits *visits)
{
    visits->tally->unreleased += visits->open.count;
    http_client_close(visits->service);
    list_each(node, &visits->open)
        end(CONTAINER_OF(node, struct visit, node));
    tls_free(visits->tls);
}

void visits_admit(struct visits *visits, double due)
{
    struct tally *tally = visits->tally;
    size_t number = tally->arrivals++;
    if (visits->open.count == visits->plan->max_open) {
        static const struct berth_error full = {REASON_TOO_MANY_OPEN,
                                                "not sent, since --max-open arrivals were open"};
        tally_refusal(tally, STAGE_SEND, &full);
        return;
    }
    struct visit *visit = mem_zalloc(sizeof *visit);
    *visit = (struct visit){.visits = visits, .number = number, .stage = STAGE_ACQUIRE, .due = due};
    list_append(&visits->open, &visit->node);
    if (visits->open.count > tally->most_open)
        tally->most_open = visits->open.count;
    record(visit, STAGE_SEND, due);
    visit->call = post_key(visit, &acquire_events, visit);
}

/* A recall ends its acquire at once, but is itself answered only when the claim is gone. */
bool visits_are_over(const struct visits *visits)
{
    return visits->open.count == 0 && visits->recalls == 0;
}

void visits_interrupt(struct visits *visits)
{
    visits->interrupted = true;
    list_each(node, &visits->open) {
        struct visit *visit = CONTAINER_OF(node, struct visit, node);
        visits->tally->interrupted += !visit->counted;
        visit->counted = true;
        if (visit->stage == STAGE_CALL) {
            http_call_cancel(visit->call);
            release(visit);
        }
    }
    visits_tend(visits);
}

/* Hanging up on an acquire would leave its claim, and a release could overtake it. So it stays
 * open, and is recalled by one release after another until it is answered. */
void visits_tend(struct visits *visits)
{
    bool recalls = visits->interrupted && visits->recalls == 0;
    double now = bench_seconds();
    list_each(node, &visits->open) {
        struct visit *visit = CONTAINER_OF(node, struct visit, node);
        if (visit->call == NULL && visit->retry_at <= now) {
            send_release(visit);
        } else if (recalls && visit->stage == STAGE_ACQUIRE) {
            visits->recalls++;
            post_key(visit, &recall_events, visits);
        }
    }
}
