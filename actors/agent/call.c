#include "actors/agent/call.h"

#include <stdlib.h>

#include "actors/agent/request.h"
#include "proto/reasons.h"
#include "runtime/actor/post.h"
#include "runtime/base/backoff.h"

enum {
    /* A long wait is a series of short ones, so a claim never waits long for a caller who left. */
    SLICE_MS = 20 * 1000,
    ANSWER_MS = 15 * 1000,
    SYNC_MS = 60 * 60 * 1000,
    MOST_RETRIES = 16,
    RETRY_FIRST_MS = 5,
    RETRY_MOST_MS = 1000,
};

struct sandbox_call {
    struct actor_ref via;
    enum sandbox_verb verb;
    struct sandbox_key key;
    struct overrides overrides;
    struct mount mount;
    struct person person;
    int64_t deadline_ms;
    int64_t slice_ms; /* Of the attempt under way. */
    unsigned retries; /* In a row. */
    bool in_doubt;    /* An attempt got no answer, and may have been carried out. */
    struct actor_ask *ask;
    struct actor_timer pause;
    actor_reply_fn *done;
    void *context;
};

void sandbox_call_cancel(struct sandbox_call *call)
{
    if (call == NULL)
        return;
    actor_ask_cancel(call->ask);
    actor_timer_stop(&call->pause);
    sandbox_key_free(&call->key);
    overrides_free(&call->overrides);
    mount_free(&call->mount);
    person_free(&call->person);
    free(call);
}

static void finish(struct actor *self, struct sandbox_call *call, void *reply,
                   const struct berth_error *err)
{
    actor_reply_fn *done = call->done;
    void *context = call->context;
    sandbox_call_cancel(call);
    done(self, context, reply, err);
}

static void attempt(struct actor *self, struct sandbox_call *call);

static void on_pause(struct actor *self, struct actor_timer *timer)
{
    attempt(self, CONTAINER_OF(timer, struct sandbox_call, pause));
}

static void retry(struct actor *self, struct sandbox_call *call, const struct berth_error *cause)
{
    bool in_time = actor_now(self) < call->deadline_ms;
    if (!in_time &&
        (call->retries >= MOST_RETRIES || berth_error_is(cause, BERTH_REASON_TIMEOUT))) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        berth_fail(&err, BERTH_REASON_OVERLOADED, "the runtime %s did not answer (%s); try again",
                   call->key.runtime, cause->message);
        finish(self, call, NULL, &err);
    } else if (call->retries++ == 0) {
        attempt(self, call);
    } else {
        int64_t delay_ms = backoff_ms(call->retries - 1, RETRY_FIRST_MS, RETRY_MOST_MS);
        actor_timer_start(self, &call->pause, actor_now(self) + delay_ms, on_pause);
    }
}

static void on_no_agent(struct actor *self, struct sandbox_call *call)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_UNKNOWN_RUNTIME,
               "there is no runtime \"%s\" in the namespace %s; see `berth get runtimes`",
               call->key.runtime, call->key.namespace);
    finish(self, call, NULL, &err);
}

static void on_maybe_released(struct actor *self, struct sandbox_call *call)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_UNKNOWN_CLAIM,
               "the service was interrupted during this release, and the claim is gone; any work "
               "that it had is among the results");
    finish(self, call, NULL, &err);
}

static void on_answer(struct actor *self, void *context, void *reply, const struct berth_error *err)
{
    struct sandbox_call *call = context;
    const struct sandbox_granted *granted = reply;
    call->ask = NULL;
    if (berth_error_is(err, BERTH_REASON_NO_SUCH_ACTOR)) {
        on_no_agent(self, call);
    } else if (berth_error_is(err, REASON_ASK_AGAIN) || berth_error_is(err, BERTH_REASON_GONE) ||
               berth_error_is(err, BERTH_REASON_TIMEOUT)) {
        call->in_doubt |= !berth_error_is(err, REASON_ASK_AGAIN);
        retry(self, call, err);
    } else if (berth_error_is(err, BERTH_REASON_UNKNOWN_CLAIM) && call->in_doubt &&
               call->verb == SANDBOX_RELEASE) {
        on_maybe_released(self, call);
    } else if (err == NULL && call->slice_ms > 0 && granted->grant.phase != CLAIM_BOUND) {
        call->retries = 0;
        attempt(self, call); /* The last waits for nothing, and so gives a fresh position. */
    } else {
        finish(self, call, reply, err);
    }
}

static void attempt(struct actor *self, struct sandbox_call *call)
{
    AUTO(mem_free) char *name = object_path(call->key.namespace, call->key.runtime);
    int64_t now_ms = actor_now(self);
    int64_t left_ms = call->deadline_ms > now_ms ? call->deadline_ms - now_ms : 0;
    call->slice_ms = left_ms < SLICE_MS ? left_ms : SLICE_MS;

    struct sandbox_request *request = message_new(&sandbox_request_type);
    request->verb = call->verb;
    request->session = mem_strdup(call->key.session);
    request->handle = mem_strdup(call->key.handle);
    overrides_copy(&request->overrides, &call->overrides);
    mount_copy(&request->mount, &call->mount);
    person_copy(&request->person, &call->person);
    request->wait_ms = call->slice_ms;

    bool syncs = call->verb == SANDBOX_PROMOTE || call->verb == SANDBOX_RELEASE;
    int64_t timeout_ms = syncs ? SYNC_MS : call->slice_ms + ANSWER_MS;
    call->ask =
        actor_ask_named(self, call->via, AGENT_KIND, name, request, timeout_ms, on_answer, call);
}

struct sandbox_call *sandbox_call(struct actor *self, struct actor_ref via,
                                  const struct sandbox_query *query, actor_reply_fn *done,
                                  void *context)
{
    struct sandbox_call *call = mem_zalloc(sizeof *call);
    call->via = via;
    call->verb = query->verb;
    sandbox_key_copy(&call->key, &query->key);
    if (query->overrides != NULL)
        overrides_copy(&call->overrides, query->overrides);
    mount_copy(&call->mount, &query->mount);
    person_copy(&call->person, &query->person);
    call->deadline_ms = actor_now(self) + (query->verb == SANDBOX_ACQUIRE ? query->wait_ms : 0);
    call->done = done;
    call->context = context;
    attempt(self, call);
    return call;
}

void sandbox_call_hurry(struct actor *self, struct sandbox_call *call)
{
    if (call == NULL || call->slice_ms == 0)
        return;
    actor_ask_cancel(call->ask);
    actor_timer_stop(&call->pause);
    call->deadline_ms = actor_now(self);
    attempt(self, call);
}
