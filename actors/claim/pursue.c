/* What a claim does next, from its phase and what it knows. */
#include "actors/claim/moves.h"
#include "runtime/base/text.h"

static void wake_by(struct claim_effects *effects, int64_t at_ms)
{
    if (effects->wake_at_ms == 0 || at_ms < effects->wake_at_ms)
        effects->wake_at_ms = at_ms;
}

static bool can_launch(const struct claim *claim)
{
    enum claim_phase phase = claim->record.status.phase;
    bool adopting = phase == CLAIM_BOUND && claim->sandbox == CLAIM_SANDBOX_UNKNOWN;
    return (phase == CLAIM_PROVISIONING || adopting) && claim->sandbox != CLAIM_SANDBOX_STARTING &&
           claim->preparation != CLAIM_UNDER_WAY;
}

static void bring_up(struct claim *claim, int64_t now_ms, struct claim_effects *effects)
{
    bool adopting = claim->record.status.phase == CLAIM_BOUND;
    if (!adopting)
        wake_by(effects, claim->deadline_ms);
    if (!can_launch(claim) || claim->record.uid == NULL)
        return;

    if (claim->preparation == CLAIM_NOT_BEGUN && claim->record.spec.overrides.dir == NULL) {
        claim->preparation = CLAIM_UNDER_WAY;
        effects->prepare = true;
    } else if (now_ms < claim->relaunch_ms) {
        wake_by(effects, claim->relaunch_ms);
    } else {
        if (!adopting)
            mem_set(&claim->record.status.revision, claim->terms.revision);
        claim->sandbox = CLAIM_SANDBOX_STARTING;
        claim->launch++;
        effects->launch = true;
    }
}

static void bring_down(struct claim *claim, struct claim_effects *effects)
{
    if (claim->sandbox == CLAIM_SANDBOX_DOWN || claim->sandbox == CLAIM_SANDBOX_STOPPING)
        return;
    claim->sandbox = CLAIM_SANDBOX_STOPPING;
    effects->stop = true;
}

/* A directory that the claim never prepared is not its own, unless it is its session's. */
static bool has_work(const struct claim *claim)
{
    const struct claim_record *record = &claim->record;
    bool ends_session =
        record->spec.session_workspace && claim_ends_as(claim, CLAIM_REASON_RELEASED);
    bool borrowed = record->spec.overrides.dir != NULL || record->spec.mount.role != NULL;
    return !borrowed && (record->status.directory != NULL || ends_session);
}

static bool is_deferring(const struct claim *claim)
{
    return claim->deferred_until_ms != 0;
}

/* The last sync waits until nothing runs, and until a restart would come back to it. An empty
 * directory need not wait for the second: a restart would make it again. */
static void sync_back(struct claim *claim, int64_t now_ms, struct claim_effects *effects)
{
    bool last = claim->record.status.phase == CLAIM_REAPING;
    bool settled =
        is_deferring(claim) ? claim->sandbox == CLAIM_SANDBOX_DOWN : claim_frees_slot(claim);
    if (claim->syncs_done == claim->syncs_asked || claim->syncs_begun > claim->syncs_done ||
        claim->preparation == CLAIM_UNDER_WAY || (last && !settled))
        return;

    if (!has_work(claim)) {
        claim->syncs_done = claim->syncs_begun = claim->syncs_asked;
    } else if (now_ms < claim->resync_ms) {
        wake_by(effects, claim->resync_ms);
    } else {
        claim->syncs_begun = claim->syncs_asked;
        effects->sync = true;
        effects->if_empty = is_deferring(claim);
        effects->discard = last && (!claim->record.spec.session_workspace ||
                                    claim_ends_as(claim, CLAIM_REASON_RELEASED));
    }
}

struct claim_effects claim_pursue(struct claim *claim, const struct claim_event *event)
{
    struct claim_status *status = &claim->record.status;
    const struct berth_error *problem = &claim->terms.problem;
    if (event->doubt != NULL &&
        (status->phase == CLAIM_PROVISIONING || status->phase == CLAIM_BOUND))
        claim_fail(claim, event, event->doubt->reason, event->doubt->message);
    if (problem->reason != NULL && can_launch(claim)) {
        mem_set(&status->revision, claim->terms.revision);
        claim_fail(claim, event, problem->reason, problem->message);
    }

    bool passing = status->phase == CLAIM_PROVISIONING || status->phase == CLAIM_REAPING;
    if (!passing || event->now_ms >= claim->deferred_until_ms)
        claim->deferred_until_ms = 0;

    struct claim_effects effects = {0};
    if (status->phase == CLAIM_PROVISIONING || status->phase == CLAIM_BOUND)
        bring_up(claim, event->now_ms, &effects);
    else if (status->phase == CLAIM_FAILED || status->phase == CLAIM_REAPING)
        bring_down(claim, &effects);
    sync_back(claim, event->now_ms, &effects);

    effects.write = !claim_is_stored(claim) && !is_deferring(claim);
    if (is_deferring(claim) && claim->deferred_until_ms != INT64_MAX)
        wake_by(&effects, claim->deferred_until_ms);
    if (status->phase == CLAIM_REAPING && claim->removal == CLAIM_NOT_BEGUN &&
        claim->syncs_done == claim->syncs_asked && !effects.write) {
        claim->removal = CLAIM_UNDER_WAY;
        effects.remove = true;
    }
    return effects;
}
