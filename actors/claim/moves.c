#include "actors/claim/moves.h"

#include <assert.h>

#include "runtime/base/text.h"

bool claim_is_stored(const struct claim *claim)
{
    return claim->stored_edits == claim->edits;
}

bool claim_frees_slot(const struct claim *claim)
{
    enum claim_phase phase = claim->record.status.phase;
    return (phase == CLAIM_FAILED || phase == CLAIM_REAPING) && claim_is_stored(claim) &&
           claim->sandbox == CLAIM_SANDBOX_DOWN;
}

bool claim_ends_as(const struct claim *claim, const char *reason)
{
    return claim->record.status.phase == CLAIM_REAPING &&
           text_equal(claim->record.status.reason, reason);
}

int64_t claim_idle_at(const struct claim *claim)
{
    int64_t patience_ms = claim->terms.idle_timeout_ms;
    if (claim->record.status.phase == CLAIM_QUEUED && patience_ms < CLAIM_QUEUE_PATIENCE_MS)
        patience_ms = CLAIM_QUEUE_PATIENCE_MS;
    return claim->last_use_ms + patience_ms;
}

void claim_move(struct claim *claim, enum claim_phase phase, int64_t now_ms, const char *reason,
                const char *message)
{
    static const unsigned allowed[CLAIM_PHASE_COUNT] = {
        [CLAIM_QUEUED] = 1U << CLAIM_PROVISIONING,
        [CLAIM_PROVISIONING] = 1U << CLAIM_PROVISIONING | 1U << CLAIM_BOUND | 1U << CLAIM_FAILED,
        [CLAIM_BOUND] = 1U << CLAIM_PROVISIONING | 1U << CLAIM_FAILED,
    };
    struct claim_status *status = &claim->record.status;
    assert(phase == CLAIM_REAPING || (allowed[status->phase] & 1U << phase) != 0);

    if (status->phase != phase)
        status->since_ms = now_ms;
    status->phase = phase;
    mem_set(&status->reason, reason);
    mem_set(&status->message, message);
    addresses_free(&status->addresses);
    claim->edits++;
}

void claim_start_clock(struct claim *claim, int64_t now_ms)
{
    claim->deadline_ms = now_ms + claim->terms.startup_timeout_ms;
    mem_set(&claim->record.status.revision, claim->terms.revision);
}

void claim_provision(struct claim *claim, int64_t now_ms, const char *reason, const char *message)
{
    claim_move(claim, CLAIM_PROVISIONING, now_ms, reason, message);
    claim_start_clock(claim, now_ms);
}

/* Each write of a use also covers the half idle timeout after it, so the uses in that time need
 * no write and still hold after a crash. */
void claim_use(struct claim *claim, int64_t now_ms)
{
    struct claim_status *status = &claim->record.status;
    claim->last_use_ms = now_ms;
    if (now_ms <= status->used_until_ms)
        return;
    status->last_used_ms = now_ms;
    status->used_until_ms = now_ms + claim->terms.idle_timeout_ms / 2;
    claim->edits++;
}

void claim_fail(struct claim *claim, const struct claim_event *event, const char *reason,
                const char *message)
{
    claim_move(claim, CLAIM_FAILED, event->now_ms, reason, message);
    if (event->awaited)
        claim_use(claim, event->now_ms);
}

void claim_reap(struct claim *claim, int64_t now_ms, const char *reason)
{
    claim_move(claim, CLAIM_REAPING, now_ms, reason, NULL);
    claim->syncs_asked++;
}
