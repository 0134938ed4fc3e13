/* A claim's requests to the content actor, one at a time. Each is repeated until that actor itself
 * says yes or no. */
#include "actors/claim/internal.h"
#include "actors/launcher/driver.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"

/* Patience grows with each attempt, so that any copy ends within one. */
enum {
    PATIENCE_FIRST_MS = 10 * 60 * 1000,
    PATIENCE_MOST_MS = 24 * 60 * 60 * 1000,
    RETRY_FIRST_MS = 20,
    RETRY_MOST_MS = 5000,
};

static void ask_content(struct actor *self, void *request, actor_reply_fn *done)
{
    struct claim_actor *actor = actor_state(self);
    int64_t patience_ms =
        backoff_ms(actor->tending.failures + 1, PATIENCE_FIRST_MS, PATIENCE_MOST_MS);
    actor_ask(self, actor->links->plane->content, request, patience_ms, done, NULL);
}

/* Returns whether `err` left the outcome open, in which case `again` will be called. */
static bool will_repeat(struct actor *self, const struct berth_error *err, actor_timer_fn *again)
{
    struct errand *tending = &((struct claim_actor *)actor_state(self))->tending;
    if (!actor_error_is_undecided(err)) {
        tending->failures = 0;
        return false;
    }
    int64_t delay_ms = backoff_ms(++tending->failures, RETRY_FIRST_MS, RETRY_MOST_MS);
    actor_timer_start(self, &claim_timers(self)->tending, actor_now(self) + delay_ms, again);
    return true;
}

static void prepare_again(struct actor *self, struct actor_timer *timer UNUSED)
{
    tend_prepare(self);
}

static void on_prepared(struct actor *self, void *context UNUSED, void *reply,
                        const struct berth_error *err)
{
    struct claim_actor *actor = actor_state(self);
    struct content_prepared *prepared = reply;
    if (will_repeat(self, err, prepare_again))
        return;
    if (err != NULL) {
        claim_feed(self, (struct claim_event){CLAIM_MSG_UNPREPARED, .cause = err});
        return;
    }
    if (prepared->declined) {
        adopt_decline(self);
        tend_prepare(self);
        return;
    }
    actor->sealed = prepared->made && claim_sandbox_lets_go(actor);
    actor->workspace = mem_take(&prepared->path);
    claim_feed(self,
               (struct claim_event){CLAIM_MSG_PREPARED, .previous_work = prepared->previous_work,
                                    .sandbox = actor->offer});
}

void tend_prepare(struct actor *self)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    if (adopt_ask(self))
        return;
    struct content_prepare *request = message_new(&content_prepare_type);
    request->directory = claim_directory(record);
    request->mounted = record->spec.mount.role != NULL;
    request->fresh =
        !request->mounted && !record->spec.session_workspace && record->status.directory == NULL;
    request->from = mem_strdup(record->spec.overrides.from);
    request->lineage = request->mounted ? NULL : mem_strdup(actor->lineage);
    request->owner = actor_self(self);
    request->size_limit = actor->size_limit;
    adopt_amend(actor, request);
    ask_content(self, request, on_prepared);
}

static void begin_sync(struct actor *self);

static void sync_again(struct actor *self, struct actor_timer *timer UNUSED)
{
    begin_sync(self);
}

static void on_sync_failed(struct actor *self, const struct berth_error *cause)
{
    const struct claim_actor *actor = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_CLAIM_FAILED,
               "%s: %s; the claim %s keeps its work, and berth will try again", cause->reason,
               cause->message, actor->claim.record.name);
    if (actor->claim.sync_failures == 0)
        actor_log(self, "%s", err.message);
    waiters_refuse(self, WAITERS_OF(SANDBOX_PROMOTE) | WAITERS_OF(SANDBOX_RELEASE), &err);
    if (actor->claim.record.status.phase == CLAIM_REAPING)
        waiters_refuse(self, WAITERS_OF(SANDBOX_ACQUIRE), &err);
    claim_feed(self, (struct claim_event){CLAIM_MSG_SYNC_FAILED, .cause = cause});
}

void tend_note_stuck(struct actor *self, const struct berth_error *cause)
{
    const struct claim *claim = &((struct claim_actor *)actor_state(self))->claim;
    if (claim->sandbox == CLAIM_SANDBOX_STOPPING && claim->syncs_begun == claim->syncs_done)
        on_sync_failed(self, cause);
}

static void on_synced(struct actor *self, void *context UNUSED, void *reply,
                      const struct berth_error *err)
{
    struct claim_actor *actor = actor_state(self);
    if (will_repeat(self, err, sync_again))
        return;
    if (err != NULL) {
        on_sync_failed(self, err);
        return;
    }
    if (((const struct content_synced *)reply)->declined) {
        claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_SYNC_DECLINED});
        return;
    }
    message_free(actor->synced);
    const struct content_synced *synced = actor->synced = actor_keep(self);
    actor->had_directory |= synced->found || synced->published;
    if (synced->skipped.count > 0)
        actor_log(self, "sync-back left out %zu entries, such as %s", synced->skipped_count,
                  synced->skipped.items[0]);
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_SYNCED});
}

static void publish(struct actor *self)
{
    const struct claim_actor *actor = actor_state(self);
    struct content_sync *request = message_new(&content_sync_type);
    request->directory = claim_directory(&actor->claim.record);
    request->destination = claim_destination(&actor->claim.record);
    request->discard = actor->discarding;
    request->home = adopt_home(actor);
    request->reusable = actor->sealed;
    request->if_empty = actor->if_empty;
    if (!claim_ends_as(&actor->claim, CLAIM_REASON_UNSTORED))
        request->lineage = mem_strdup(actor->lineage);
    ask_content(self, request, on_synced);
}

static void on_fetched(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err)
{
    if (will_repeat(self, err, sync_again))
        return;
    if (err != NULL)
        on_sync_failed(self, err);
    else
        publish(self);
}

static void begin_sync(struct actor *self)
{
    const struct claim_actor *actor = actor_state(self);
    if (!actor->works_elsewhere) {
        publish(self);
        return;
    }
    struct driver_fetch *request = message_new(&driver_fetch_type);
    request->lineage = mem_strdup(claim_place(actor));
    actor_ask(self, actor->links->driver, request, PATIENCE_MOST_MS, on_fetched, NULL);
}

void tend_sync(struct actor *self, const struct claim_effects *effects)
{
    struct claim_actor *actor = actor_state(self);
    actor->discarding = effects->discard;
    actor->if_empty = effects->if_empty;
    begin_sync(self);
}
