/* Takes a claim's steps, records them, and carries out their effects. */
#include "actors/audit/audit.h"
#include "actors/claim/internal.h"

static void report(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    struct claim_report *report = message_new(&claim_report_type);
    report->claim = actor_self(self);
    report->session = mem_strdup(record->spec.session);
    report->handle = mem_strdup(record->spec.handle);
    report->gone = actor->gone;
    /* A replacement would be berth's own, so it keeps nothing of one that may be forged. */
    if (actor->gone && claim_ends_as(&actor->claim, CLAIM_REASON_REPLACED) &&
        connect_check_author(actor, NULL) == 0) {
        report->replaced = mem_strdup(record->name);
        report->attempt = record->spec.attempt;
        overrides_copy(&report->overrides, &record->spec.overrides);
        mount_copy(&report->mount, &record->spec.mount);
    }
    actor->slot_freed = true;
    actor_send(self, actor->agent, report);
}

void claim_audit(struct actor *self)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    const struct audit_entry entry = {
        .kind = AUDIT_CLAIM,
        .phase = actor->gone ? "Gone" : (char *)claim_phase_name(record->status.phase),
        .namespace = record->namespace,
        .runtime = record->spec.runtime,
        .session = record->spec.session,
        .handle = record->spec.handle,
        .claim = record->name,
        .user = actor->user,
        .reason = record->status.reason,
        .message = record->status.message,
    };
    audit_send(self, actor->links->plane->audit, &entry);
}

/* The agent hears first, so a caller who asks again finds the handle as it now is. */
void claim_leave(struct actor *self)
{
    ((struct claim_actor *)actor_state(self))->gone = true;
    claim_audit(self);
    report(self);
    waiters_settle(self);
    actor_exit(self);
}

static void on_timer(struct actor *self, struct actor_timer *timer UNUSED)
{
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_TIMER});
}

void claim_carry_out(struct actor *self, const struct claim_effects *effects)
{
    struct claim_actor *actor = actor_state(self);
    if (effects->write || effects->remove)
        persist(self);
    if (effects->prepare)
        tend_prepare(self);
    if (effects->launch)
        claim_start_sandbox(self);
    if (effects->stop)
        claim_stop_sandbox(self, false);
    if (effects->sync)
        tend_sync(self, effects);
    if (!actor->slot_freed && claim_frees_slot(&actor->claim))
        report(self);

    int64_t wake_ms = waiters_settle(self);
    if (wake_ms == 0 || (effects->wake_at_ms != 0 && effects->wake_at_ms < wake_ms))
        wake_ms = effects->wake_at_ms;
    if (wake_ms != 0)
        actor_timer_start(self, &actor->timer, wake_ms, on_timer);
    else
        actor_timer_stop(&actor->timer);
}

struct claim_effects claim_take_in(struct actor *self, struct claim_event event)
{
    struct claim_actor *actor = actor_state(self);
    const struct claim_status *status = &actor->claim.record.status;
    enum claim_phase before = status->phase;
    event.now_ms = actor_now(self);
    event.awaited = actor->waiters.count > 0;
    AUTO(berth_error_clear) struct berth_error doubt = {0};
    event.doubt = connect_check_author(actor, &doubt) < 0 ? &doubt : NULL;
    struct claim_effects effects = claim_step(&actor->claim, &event);

    actor_set_label(self, claim_phase_name(status->phase));
    if (status->phase != before)
        claim_audit(self);
    if (status->phase != before && status->phase == CLAIM_FAILED)
        actor_log(self, "%s -> Failed: %s: %s", claim_phase_name(before), status->reason,
                  status->message);
    else if (status->phase != before)
        actor_note(self, "%s -> %s%s%s", claim_phase_name(before), claim_phase_name(status->phase),
                   status->reason != NULL ? ": " : "",
                   status->reason != NULL ? status->reason : "");
    return effects;
}

void claim_feed(struct actor *self, struct claim_event event)
{
    struct claim_effects effects = claim_take_in(self, event);
    claim_carry_out(self, &effects);
}
