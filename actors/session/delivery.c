#include "actors/session/delivery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/duration.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"

enum {
    /* Each acquire that ends unbound is a report of progress, so the first comes soon. */
    FIRST_WAIT_MS = 250,
    LONGEST_WAIT_MS = 1000,

    ATTEMPT_LIMIT = 9, /* Some 3 s in all, which a sandbox that starts again is seen within. */
    FIRST_RETRY_MS = 20,
    LONGEST_RETRY_MS = 1000,

    /* A renewal is also how a call learns that its claim is gone. */
    SHORTEST_RENEWAL_MS = 100,
    LONGEST_RENEWAL_MS = 15 * 1000,
};

struct delivery {
    struct delivery_options options;
    const struct mcp_request_events *events;
    void *user;
    struct actor *self;

    unsigned waits, failures;
    struct service_call *asking; /* An acquire, or a renewal. */
    struct actor_timer next;     /* The next attempt, or the next renewal. */
    struct actor_timer deadline;
    struct mcp_request *request;
    int64_t renewal_ms;
};

static void acquire(struct actor *self, struct actor_timer *timer);
static void renew(struct actor *self, struct actor_timer *timer);

static void after(struct delivery *delivery, int64_t delay_ms, actor_timer_fn *fire)
{
    actor_timer_start(delivery->self, &delivery->next, actor_now(delivery->self) + delay_ms, fire);
}

static void halt(struct delivery *delivery)
{
    actor_timer_stop(&delivery->next);
    actor_timer_stop(&delivery->deadline);
    service_abandon(&delivery->asking);
    if (delivery->request != NULL) {
        mcp_request_cancel(mem_take(&delivery->request));
        lease_renew(delivery->options.lease, NULL, NULL);
    }
}

static void fail(struct delivery *delivery, const struct berth_error *err)
{
    struct mcp_outcome outcome = {.err = err, .may_have_run = delivery->request != NULL};
    halt(delivery);
    delivery->events->done(delivery->user, &outcome);
}

static void retry(struct delivery *delivery, const struct berth_error *err)
{
    if (++delivery->failures >= ATTEMPT_LIMIT)
        fail(delivery, err);
    else
        after(delivery, backoff_ms(delivery->failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), acquire);
}

/* While the request runs. */

static void on_renewed(void *user, UNUSED const json_t *answer, const struct berth_error *cause)
{
    struct delivery *delivery = user;
    delivery->asking = NULL;
    if (cause == NULL || !berth_error_is(cause, BERTH_REASON_UNKNOWN_CLAIM)) {
        after(delivery, delivery->renewal_ms, renew);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_GONE, "its claim has ended");
    fail(delivery, &err);
}

static void renew(UNUSED struct actor *self, struct actor_timer *timer)
{
    struct delivery *delivery = CONTAINER_OF(timer, struct delivery, next);
    delivery->asking = lease_renew(delivery->options.lease, on_renewed, delivery);
}

static void on_deadline(UNUSED struct actor *self, struct actor_timer *timer)
{
    struct delivery *delivery = CONTAINER_OF(timer, struct delivery, deadline);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_TIMEOUT, "its server gave no answer within %s",
               duration_format(delivery->options.limit_ms).text);
    fail(delivery, &err);
}

static void on_progress(void *user, const struct mcp_progress *progress)
{
    struct delivery *delivery = user;
    delivery->events->progress(delivery->user, progress);
}

static void on_outcome(void *user, const struct mcp_outcome *outcome)
{
    struct delivery *delivery = user;
    delivery->request = NULL;
    halt(delivery);
    if (outcome->err != NULL && !outcome->may_have_run &&
        berth_error_is(outcome->err, BERTH_REASON_UNREACHABLE)) {
        retry(delivery, outcome->err);
        return;
    }
    lease_renew(delivery->options.lease, NULL, NULL);
    delivery->events->done(delivery->user, outcome);
}

static int forward(struct delivery *delivery, const struct claim_grant *grant,
                   struct berth_error *err)
{
    static const struct mcp_request_events events = {on_progress, on_outcome};
    const struct delivery_options *options = &delivery->options;
    struct mcp_client *client =
        lease_connect(options->lease, options->sandbox, options->handler, grant, err);
    if (client == NULL)
        return -1;

    int64_t quarter_ms = grant->idle_timeout_ms / 4;
    delivery->renewal_ms = MAX(SHORTEST_RENEWAL_MS, MIN(quarter_ms, LONGEST_RENEWAL_MS));
    after(delivery, delivery->renewal_ms, renew);
    actor_timer_start(delivery->self, &delivery->deadline,
                      actor_now(delivery->self) + options->limit_ms, on_deadline);
    delivery->request = mcp_request_start(client, &options->request, &events, delivery);
    return 0;
}

/* Until the claim is Bound. */

static void wait_on(struct delivery *delivery, const struct claim_grant *grant)
{
    const char *name = delivery->options.sandbox->name;
    AUTO(mem_free)
    char *text = grant->phase == CLAIM_QUEUED
                     ? mem_format("Waiting for sandbox %s: position %" PRId64 " in the queue", name,
                                  grant->position)
                     : mem_format("Starting sandbox %s", name);
    after(delivery, FIRST_RETRY_MS, acquire);
    if (delivery->options.request.wants_progress)
        on_progress(delivery, &(struct mcp_progress){.message = text});
}

static int take_grant(struct delivery *delivery, const json_t *answer, struct berth_error *err)
{
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    if (lease_read_grant(delivery->options.lease, answer, &grant, err) < 0)
        return -1;
    if (grant.phase == CLAIM_BOUND)
        return forward(delivery, &grant, err);
    wait_on(delivery, &grant);
    return 0;
}

static bool is_transient(const struct berth_error *err)
{
    return berth_error_is(err, BERTH_REASON_UNREACHABLE) ||
           berth_error_is(err, BERTH_REASON_GONE) || berth_error_is(err, BERTH_REASON_OVERLOADED);
}

static void on_acquired(void *user, const json_t *answer, const struct berth_error *cause)
{
    struct delivery *delivery = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    delivery->asking = NULL;
    if (is_transient(cause))
        retry(delivery, cause);
    else if (cause != NULL)
        fail(delivery, cause);
    else if (take_grant(delivery, answer, &err) < 0)
        fail(delivery, &err);
}

static void acquire(UNUSED struct actor *self, struct actor_timer *timer)
{
    struct delivery *delivery = CONTAINER_OF(timer, struct delivery, next);
    int64_t wait_ms = backoff_ms(++delivery->waits, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    delivery->asking = lease_acquire(delivery->options.lease, wait_ms, on_acquired, delivery);
}

struct delivery *delivery_start(const struct delivery_options *options,
                                const struct mcp_request_events *events, void *user)
{
    struct delivery *delivery = mem_zalloc(sizeof *delivery);
    *delivery = (struct delivery){
        .options = *options,
        .events = events,
        .user = user,
        .self = options->lease->session->self,
    };
    json_incref(options->request.params);
    json_incref(options->request.tool);
    json_incref(options->request.headers);
    acquire(delivery->self, &delivery->next);
    return delivery;
}

void delivery_close(struct delivery **slot)
{
    struct delivery *delivery = mem_take(slot);
    if (delivery == NULL)
        return;
    halt(delivery);
    json_decref(delivery->options.request.params);
    json_decref(delivery->options.request.tool);
    json_decref(delivery->options.request.headers);
    free(delivery);
}
