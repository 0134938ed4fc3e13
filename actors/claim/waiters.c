/* The callers who wait on a claim. Each is answered only with what the store already holds. */
#include <stdlib.h>

#include "actors/claim/internal.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

struct waiter {
    struct list_node link;
    struct reply_to to;
    enum sandbox_verb verb;
    int64_t deadline_ms, position; /* Of an acquire. */
    uint64_t sync;                 /* That a promote needs. */
};

void waiters_add(struct actor *self, const struct sandbox_request *request)
{
    struct claim_actor *actor = actor_state(self);
    struct waiter *waiter = mem_zalloc(sizeof *waiter);
    bool reaping = actor->claim.record.status.phase == CLAIM_REAPING;
    waiter->to = request->head.reply_to;
    waiter->verb = request->verb;
    waiter->position = request->position;
    waiter->sync = actor->claim.syncs_asked;
    waiter->deadline_ms = actor_now(self) + (reaping && request->wait_ms < REQUEST_REAPING_WAIT_MS
                                                 ? REQUEST_REAPING_WAIT_MS
                                                 : request->wait_ms);
    list_append(&actor->waiters, &waiter->link);
}

static void grant(struct actor *self, const struct waiter *waiter)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    struct sandbox_granted *granted = message_new(&sandbox_granted_type);
    granted->grant = (struct claim_grant){
        .claim = mem_strdup(record->name),
        .uid = mem_strdup(record->uid),
        .phase = record->status.phase,
        .position = record->status.phase == CLAIM_QUEUED ? waiter->position : 0,
        .channel = record->status.phase == CLAIM_BOUND ? mem_strdup(actor->channel) : NULL,
        .idle_timeout_ms = actor->claim.terms.idle_timeout_ms,
        .revision = mem_strdup(record->status.revision),
        .previous_work = mem_strdup(record->status.previous_work),
        .proxied = actor->egress.id != 0,
    };
    addresses_add_all(&granted->grant.addresses, &record->status.addresses);
    if (waiter->verb == SANDBOX_ACQUIRE && record->status.phase == CLAIM_BOUND)
        connect_reply(self, waiter->to, granted);
    else
        actor_reply(self, waiter->to, granted);
}

static void report_sync(struct actor *self, const struct waiter *waiter)
{
    const struct claim_actor *actor = actor_state(self);
    struct sandbox_synced *synced = message_new(&sandbox_synced_type);
    synced->claim = mem_strdup(actor->claim.record.name);
    if (actor->synced != NULL) {
        synced->synced_to =
            actor->synced->published ? claim_destination(&actor->claim.record) : NULL;
        strlist_add_all(&synced->skipped, &actor->synced->skipped);
        synced->skipped_count = actor->synced->skipped_count;
    }
    actor_reply(self, waiter->to, synced);
}

/* Once the claim is gone, a release that it carried out is done. Others ask whatever comes next. */
static void answer_at_end(struct actor *self, const struct waiter *waiter)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim *claim = &actor->claim;
    if (waiter->verb != SANDBOX_RELEASE || claim->removal == CLAIM_NOT_BEGUN ||
        !claim_ends_as(claim, CLAIM_REASON_RELEASED))
        actor_refuse(self, waiter->to, REASON_ASK_AGAIN, "the claim is gone");
    else if (actor->origin == CLAIM_NEW_RELEASED && !actor->had_directory)
        request_refuse_unknown(self, waiter->to, claim->record.spec.session,
                               claim->record.spec.handle);
    else
        report_sync(self, waiter);
}

static bool is_due(const struct claim *claim, const struct waiter *waiter, int64_t now_ms)
{
    enum claim_phase phase = claim->record.status.phase;
    if (waiter->verb == SANDBOX_PROMOTE)
        return claim->syncs_done >= waiter->sync;
    if (waiter->verb == SANDBOX_ACQUIRE)
        return (phase == CLAIM_BOUND && claim->sandbox == CLAIM_SANDBOX_UP) ||
               phase == CLAIM_FAILED || now_ms >= waiter->deadline_ms;
    return waiter->verb == SANDBOX_RENEW; /* A release waits for the end. */
}

/* The reason for callers: those that the API has a status for are given as they are. */
static const char *failure_of(const struct claim_status *status)
{
    bool ungranted = text_equal(status->reason, BERTH_REASON_CONNECTIONS_NOT_GRANTED) ||
                     text_equal(status->reason, BERTH_REASON_MOUNT_NOT_GRANTED);
    return ungranted ? status->reason : BERTH_REASON_CLAIM_FAILED;
}

static void answer(struct actor *self, const struct waiter *waiter)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    enum claim_phase phase = record->status.phase;

    if (actor->gone)
        answer_at_end(self, waiter);
    else if (waiter->verb == SANDBOX_PROMOTE)
        report_sync(self, waiter);
    else if (phase == CLAIM_FAILED)
        actor_refuse(self, waiter->to, failure_of(&record->status), "the claim %s failed: %s: %s",
                     record->name, record->status.reason, record->status.message);
    else if (phase == CLAIM_REAPING && waiter->verb == SANDBOX_RENEW)
        request_refuse_unknown(self, waiter->to, record->spec.session, record->spec.handle);
    else
        grant(self, waiter);
}

static void dismiss(struct claim_actor *actor, struct waiter *waiter)
{
    list_remove(&actor->waiters, &waiter->link);
    free(waiter);
}

int64_t waiters_settle(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    if (actor->waiters.count == 0 || (!actor->gone && !claim_is_stored(&actor->claim)))
        return 0;

    int64_t now_ms = actor_now(self);
    int64_t next_ms = 0;
    list_each(node, &actor->waiters) {
        struct waiter *waiter = CONTAINER_OF(node, struct waiter, link);
        if (actor->gone || is_due(&actor->claim, waiter, now_ms)) {
            answer(self, waiter);
            dismiss(actor, waiter);
        } else if (waiter->verb == SANDBOX_ACQUIRE &&
                   (next_ms == 0 || waiter->deadline_ms < next_ms)) {
            next_ms = waiter->deadline_ms;
        }
    }
    return next_ms;
}

void waiters_refuse(struct actor *self, unsigned verbs, const struct berth_error *err)
{
    struct claim_actor *actor = actor_state(self);
    list_each(node, &actor->waiters) {
        struct waiter *waiter = CONTAINER_OF(node, struct waiter, link);
        if ((verbs & WAITERS_OF(waiter->verb)) == 0)
            continue;
        actor_refuse_with(self, waiter->to, err);
        dismiss(actor, waiter);
    }
}
