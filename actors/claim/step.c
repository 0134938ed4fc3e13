/* What each event means to a claim, in each phase. */
#include "actors/claim/moves.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    RELAUNCH_FIRST_MS = 50,
    RELAUNCH_MOST_MS = 1000,
    RESYNC_FIRST_MS = 500,
    RESYNC_MOST_MS = 60000
};

typedef void claim_handler(struct claim *claim, const struct claim_event *event);

static void on_created(struct claim *claim, const struct claim_event *event)
{
    claim->record.status.since_ms = event->now_ms;
    claim_use(claim, event->now_ms);
}

static void on_loaded(struct claim *claim, const struct claim_event *event)
{
    struct claim_status *status = &claim->record.status;
    claim->sandbox = CLAIM_SANDBOX_UNKNOWN;
    if (status->since_ms > event->now_ms) /* The clock has been put back. */
        status->since_ms = event->now_ms;
    claim->last_use_ms =
        status->used_until_ms < event->now_ms ? status->used_until_ms : event->now_ms;
    if (status->phase == CLAIM_REAPING ||
        conditions_find(&status->conditions, CLAIM_CONDITION_SYNCED) != NULL)
        claim->syncs_asked++;

    if (status->phase == CLAIM_PROVISIONING)
        claim_start_clock(claim, event->now_ms);
    else if (status->phase == CLAIM_BOUND && event->now_ms >= claim_idle_at(claim))
        claim_reap(claim, event->now_ms, CLAIM_REASON_IDLE);
    else if (status->phase == CLAIM_BOUND && !claim->terms.outlives)
        claim_provision(claim, event->now_ms, CLAIM_REASON_RESTARTED,
                        "its sandbox is starting again");
}

/* Only one that was admitted at birth has a uid that the store has not seen. */
static void on_admitted(struct claim *claim, const struct claim_event *event)
{
    if (claim->terms.defers && claim->record.uid != NULL && claim->record.version == NULL)
        claim->deferred_until_ms = event->now_ms + CLAIM_DEFERRAL_MS;
    claim_provision(claim, event->now_ms, NULL, NULL);
}

static void on_use(struct claim *claim, const struct claim_event *event)
{
    if (claim->deferred_until_ms > event->now_ms + event->wait_ms)
        claim->deferred_until_ms = event->now_ms + event->wait_ms;
    claim_use(claim, event->now_ms);
}

static void on_acquire_failed(struct claim *claim, const struct claim_event *event)
{
    const struct claim_record *record = &claim->record;
    bool stands = record->spec.replaces != NULL &&
                  text_equal(record->status.revision, claim->terms.revision) &&
                  event->now_ms < record->status.since_ms + CLAIM_RETRY_AFTER_MS;
    /* One that failed at birth first tells those who made it. */
    if (!stands && record->version != NULL)
        claim_reap(claim, event->now_ms, CLAIM_REASON_REPLACED);
    else
        claim_use(claim, event->now_ms);
}

static void on_promote(struct claim *claim, const struct claim_event *event)
{
    on_use(claim, event);
    claim->syncs_asked++;
    claim->resync_ms = 0;
}

static void on_release(struct claim *claim, const struct claim_event *event)
{
    claim->resync_ms = 0;
    if (claim->removal != CLAIM_NOT_BEGUN || claim_ends_as(claim, CLAIM_REASON_RELEASED))
        return;
    bool defers =
        claim->terms.defers && claim->record.status.phase == CLAIM_BOUND && claim_is_stored(claim);
    claim->deferred_until_ms = defers ? event->now_ms + CLAIM_DEFERRAL_MS : 0;
    claim_reap(claim, event->now_ms, CLAIM_REASON_RELEASED);
}

static void on_idle_check(struct claim *claim, const struct claim_event *event)
{
    if (event->now_ms < claim_idle_at(claim))
        return;
    if (event->awaited)
        claim_use(claim, event->now_ms);
    else
        claim_reap(claim, event->now_ms, CLAIM_REASON_IDLE);
}

static void on_stored(struct claim *claim, const struct claim_event *event)
{
    if (event->edits > claim->stored_edits)
        claim->stored_edits = event->edits;
}

/* Nobody was told of it, so it undoes what was begun for it, and is never written. */
static void on_unstored(struct claim *claim, const struct claim_event *event)
{
    claim->deferred_until_ms = INT64_MAX;
    claim_reap(claim, event->now_ms, CLAIM_REASON_UNSTORED);
}

/* The directory is recorded by the next write, which comes before anyone is let in. */
static void on_prepared(struct claim *claim, const struct claim_event *event)
{
    struct claim_status *status = &claim->record.status;
    claim->preparation = CLAIM_DONE;
    if (status->directory != NULL)
        return;
    mem_set(&status->sandbox, event->sandbox);
    if (event->sandbox != NULL)
        claim->sandbox = CLAIM_SANDBOX_UNKNOWN; /* It runs already, so it must be stopped. */
    status->directory = claim_directory(&claim->record);
    mem_set(&status->previous_work, event->previous_work);
}

static void on_unprepared(struct claim *claim, const struct claim_event *event)
{
    claim->preparation = CLAIM_NOT_BEGUN;
    enum claim_phase phase = claim->record.status.phase;
    if (phase == CLAIM_PROVISIONING || phase == CLAIM_BOUND)
        claim_fail(claim, event, event->cause->reason, event->cause->message);
}

static void on_over_limit(struct claim *claim, const struct claim_event *event)
{
    claim_fail(claim, event, event->cause->reason, event->cause->message);
}

static void on_ready(struct claim *claim, const struct claim_event *event)
{
    struct claim_status *status = &claim->record.status;
    if (event->launch != claim->launch || claim->sandbox != CLAIM_SANDBOX_STARTING)
        return;
    /* Starting again is no use, or a claim whose sandbox keeps dying would never be reaped. */
    if (event->awaited || status->reason == NULL)
        claim_use(claim, event->now_ms);
    claim->sandbox = CLAIM_SANDBOX_UP;
    claim_move(claim, CLAIM_BOUND, event->now_ms, NULL, NULL);
    addresses_add_all(&status->addresses, event->addresses);
    conditions_merge(&status->conditions, event->notes, event->now_ms);
}

/* Whether the event is about a sandbox that was started and is not ending. */
static bool is_of_live_sandbox(const struct claim *claim, const struct claim_event *event)
{
    return event->launch == claim->launch &&
           (claim->sandbox == CLAIM_SANDBOX_STARTING || claim->sandbox == CLAIM_SANDBOX_UP);
}

/* It was adopted, or what its launcher says of it has changed. */
static void on_still_ready(struct claim *claim, const struct claim_event *event)
{
    struct claim_status *status = &claim->record.status;
    if (!is_of_live_sandbox(claim, event))
        return;
    claim->sandbox = CLAIM_SANDBOX_UP;
    if (conditions_merge(&status->conditions, event->notes, event->now_ms))
        claim->edits++;
    if (addresses_equal(&status->addresses, event->addresses))
        return;
    addresses_free(&status->addresses);
    addresses_add_all(&status->addresses, event->addresses);
    claim->edits++;
}

/* Returns whether the event is the first word of the latest sandbox's end. */
static bool note_end(struct claim *claim, const struct claim_event *event)
{
    if (event->launch != claim->launch || claim->sandbox == CLAIM_SANDBOX_DOWN)
        return false;
    claim->sandbox = CLAIM_SANDBOX_DOWN;
    return true;
}

static void on_stopped(struct claim *claim, const struct claim_event *event)
{
    note_end(claim, event);
}

static void count_death(struct claim *claim, const struct claim_event *event)
{
    const struct claim_status *status = &claim->record.status;
    const char *reason = event->cause != NULL ? event->cause->reason : BERTH_REASON_SANDBOX_EXITED;
    const char *message = event->cause != NULL ? event->cause->message : "the sandbox was stopped";
    if (status->phase == CLAIM_BOUND && event->now_ms - status->since_ms >= CLAIM_HEALTHY_MS)
        claim->deaths = 0;

    if (!text_equal(reason, BERTH_REASON_SANDBOX_EXITED)) {
        claim_fail(claim, event, reason, message);
    } else if (++claim->deaths >= CLAIM_MOST_DEATHS) {
        AUTO(mem_free)
        char *story =
            mem_format("its sandbox died %u times in a row; last, %s", claim->deaths, message);
        claim_fail(claim, event, BERTH_REASON_CRASH_LOOP, story);
    } else {
        if (status->phase == CLAIM_BOUND)
            claim_start_clock(claim, event->now_ms);
        claim_move(claim, CLAIM_PROVISIONING, event->now_ms, reason, message);
        claim->relaunch_ms = event->now_ms;
        if (claim->deaths > 1)
            claim->relaunch_ms +=
                backoff_ms(claim->deaths - 1, RELAUNCH_FIRST_MS, RELAUNCH_MOST_MS);
    }
}

static void on_died(struct claim *claim, const struct claim_event *event)
{
    if (note_end(claim, event))
        count_death(claim, event);
}

/* Its launcher goes on trying, so the sandbox is neither down nor started anew. */
static void on_unready(struct claim *claim, const struct claim_event *event)
{
    const struct claim_status *status = &claim->record.status;
    const struct berth_error *cause = event->cause;
    if (!is_of_live_sandbox(claim, event))
        return;
    claim->sandbox = CLAIM_SANDBOX_STARTING;
    if (!berth_error_is(cause, BERTH_REASON_NOT_READY))
        count_death(claim, event);
    else if (status->phase == CLAIM_BOUND)
        claim_provision(claim, event->now_ms, cause->reason, cause->message);
    else if (!text_equal(status->message, cause->message))
        claim_move(claim, CLAIM_PROVISIONING, event->now_ms, cause->reason, cause->message);
}

static void on_launch_timer(struct claim *claim, const struct claim_event *event)
{
    if (event->now_ms < claim->deadline_ms)
        return;
    const struct claim_status *status = &claim->record.status;
    bool explained = claim->deaths > 0 || text_equal(status->reason, BERTH_REASON_NOT_READY);
    const char *last = explained ? status->message : NULL;
    AUTO(mem_free)
    char *story =
        mem_format("%s within the class's startupTimeout of %g s%s%s",
                   claim->preparation == CLAIM_UNDER_WAY ? "its workspace was not ready"
                                                         : "not every port of its sandbox answered",
                   (double)claim->terms.startup_timeout_ms / 1000,
                   last != NULL ? "; earlier, " : "", last != NULL ? last : "");
    claim_fail(claim, event, BERTH_REASON_LAUNCH_TIMEOUT, story);
}

static void on_synced(struct claim *claim, const struct claim_event *event UNUSED)
{
    claim->syncs_done = claim->syncs_begun;
    claim->sync_failures = 0;
    if (conditions_remove(&claim->record.status.conditions, CLAIM_CONDITION_SYNCED))
        claim->edits++;
}

/* What is in the directory of a claim that never was is not its to publish. */
static void on_sync_declined(struct claim *claim, const struct claim_event *event UNUSED)
{
    if (claim_ends_as(claim, CLAIM_REASON_UNSTORED)) {
        claim->syncs_done = claim->syncs_begun;
    } else {
        claim->syncs_begun = claim->syncs_done;
        claim->deferred_until_ms = 0;
    }
}

static void on_sync_failed(struct claim *claim, const struct claim_event *event)
{
    on_sync_declined(claim, event);
    claim->resync_ms =
        event->now_ms + backoff_ms(++claim->sync_failures, RESYNC_FIRST_MS, RESYNC_MOST_MS);
    if (conditions_set(&claim->record.status.conditions, CLAIM_CONDITION_SYNCED, false,
                       event->cause->reason, event->cause->message, event->now_ms))
        claim->edits++;
}

/* What an event means in any phase that gives it no other meaning. */
static claim_handler *const usual_handlers[CLAIM_MSG_COUNT] = {
    [CLAIM_MSG_CREATED] = on_created,
    [CLAIM_MSG_LOADED] = on_loaded,   /* Bound -> Provisioning or Reaping */
    [CLAIM_MSG_RELEASE] = on_release, /* -> Reaping */
    [CLAIM_MSG_STORED] = on_stored,
    [CLAIM_MSG_UNSTORED] = on_unstored, /* -> Reaping */
    [CLAIM_MSG_PREPARED] = on_prepared,
    [CLAIM_MSG_UNPREPARED] = on_unprepared, /* Provisioning -> Failed */
    [CLAIM_MSG_ENDED] = on_stopped,
    [CLAIM_MSG_SYNCED] = on_synced,
    [CLAIM_MSG_SYNC_DECLINED] = on_sync_declined,
    [CLAIM_MSG_SYNC_FAILED] = on_sync_failed,
};

static claim_handler *const handlers[CLAIM_PHASE_COUNT][CLAIM_MSG_COUNT] = {
    [CLAIM_QUEUED][CLAIM_MSG_ADMITTED] = on_admitted, /* -> Provisioning */
    [CLAIM_QUEUED][CLAIM_MSG_ACQUIRE] = on_use,
    [CLAIM_QUEUED][CLAIM_MSG_RENEW] = on_use,
    [CLAIM_QUEUED][CLAIM_MSG_PROMOTE] = on_promote,
    [CLAIM_QUEUED][CLAIM_MSG_IDLE_CHECK] = on_idle_check, /* -> Reaping */

    [CLAIM_PROVISIONING][CLAIM_MSG_ACQUIRE] = on_use,
    [CLAIM_PROVISIONING][CLAIM_MSG_RENEW] = on_use,
    [CLAIM_PROVISIONING][CLAIM_MSG_PROMOTE] = on_promote,
    [CLAIM_PROVISIONING][CLAIM_MSG_READY] = on_ready,           /* -> Bound */
    [CLAIM_PROVISIONING][CLAIM_MSG_UNREADY] = on_unready,       /* -> Failed, in the end */
    [CLAIM_PROVISIONING][CLAIM_MSG_ENDED] = on_died,            /* -> Failed, in the end */
    [CLAIM_PROVISIONING][CLAIM_MSG_OVER_LIMIT] = on_over_limit, /* -> Failed */
    [CLAIM_PROVISIONING][CLAIM_MSG_TIMER] = on_launch_timer,    /* -> Failed */

    [CLAIM_BOUND][CLAIM_MSG_ACQUIRE] = on_use,
    [CLAIM_BOUND][CLAIM_MSG_RENEW] = on_use,
    [CLAIM_BOUND][CLAIM_MSG_PROMOTE] = on_promote,
    [CLAIM_BOUND][CLAIM_MSG_READY] = on_still_ready,
    [CLAIM_BOUND][CLAIM_MSG_UNREADY] = on_unready,       /* -> Provisioning or Failed */
    [CLAIM_BOUND][CLAIM_MSG_ENDED] = on_died,            /* -> Provisioning or Failed */
    [CLAIM_BOUND][CLAIM_MSG_OVER_LIMIT] = on_over_limit, /* -> Failed */
    [CLAIM_BOUND][CLAIM_MSG_IDLE_CHECK] = on_idle_check, /* -> Reaping */

    [CLAIM_FAILED][CLAIM_MSG_ACQUIRE] = on_acquire_failed, /* -> Reaping, to be replaced */
    [CLAIM_FAILED][CLAIM_MSG_PROMOTE] = on_promote,
    [CLAIM_FAILED][CLAIM_MSG_IDLE_CHECK] = on_idle_check, /* -> Reaping */
};

struct claim_effects claim_step(struct claim *claim, const struct claim_event *event)
{
    claim_handler *handler = handlers[claim->record.status.phase][event->msg];
    if (handler == NULL)
        handler = usual_handlers[event->msg];
    if (handler != NULL)
        handler(claim, event);
    return claim_pursue(claim, event);
}
