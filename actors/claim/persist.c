/* A claim's writes to the store: one at a time, each of the record as it then is, repeated until
 * the store has it. */
#include "actors/claim/internal.h"
#include "actors/store/store.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    RETRY_FIRST_MS = 20,
    RETRY_MOST_MS = 5000
};

static void on_pause(struct actor *self, struct actor_timer *timer UNUSED)
{
    ((struct claim_actor *)actor_state(self))->storing.busy = false;
    persist(self);
}

static bool is_creating(const struct claim_actor *actor)
{
    return actor->claim.record.version == NULL && actor->claim.removal == CLAIM_NOT_BEGUN;
}

/* Nobody was told of it. Unless it has a uid, nothing was begun for it either. */
static void give_up(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    actor->storing = (struct errand){0};
    if (actor->claim.record.uid == NULL)
        claim_leave(self);
    else
        claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_UNSTORED});
}

static void on_failure(struct actor *self, const struct berth_error *err)
{
    struct claim_actor *actor = actor_state(self);
    if (berth_error_is(err, BERTH_REASON_STORE_FAILED)) {
        waiters_refuse(self, WAITERS_ALL, err);
        if (is_creating(actor) && !actor->maybe_created) {
            give_up(self);
            return;
        }
    } else {
        actor->maybe_created = true;
    }
    int64_t delay_ms = backoff_ms(++actor->storing.failures, RETRY_FIRST_MS, RETRY_MOST_MS);
    actor_timer_start(self, &claim_timers(self)->storing, actor_now(self) + delay_ms, on_pause);
}

static void on_answer(struct actor *self, void *context UNUSED, void *reply,
                      const struct berth_error *err)
{
    struct claim_actor *actor = actor_state(self);
    struct claim_record *record = &actor->claim.record;
    if (err != NULL) {
        on_failure(self, err);
        return;
    }
    enum store_outcome outcome = ((struct store_objects *)reply)->outcomes[0];
    const struct object *stored = ((struct store_objects *)reply)->items[0];
    if (outcome == STORE_DELETED || outcome == STORE_MISSING ||
        (!is_creating(actor) && !text_equal(record->uid, stored->uid))) {
        claim_leave(self); /* By its own deletion, or its runtime's. */
        return;
    }

    actor->storing = (struct errand){0};
    if (is_creating(actor)) {
        mem_set(&record->uid, stored->uid);
        record->created_ms = object_created_ms(stored);
    }
    mem_set(&record->version, stored->version);
    if (outcome == STORE_CONFLICT) /* With an earlier write of its own, whose answer was lost. */
        persist(self);
    else
        claim_feed(self, (struct claim_event){CLAIM_MSG_STORED, .edits = actor->writing_edits});
}

static void *next_write(const struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    if (is_creating(actor)) {
        json_t *whole = claim_encode(record);
        json_set_text(json_object_get(whole, "metadata"), "uid", record->uid);
        object_set_owner(whole, actor->config->object);
        return store_write_add(store_write(), STORE_CREATE, whole);
    }
    json_t *part = object_skeleton(KIND_CLAIM, record->namespace, record->name);
    json_set_text(json_object_get(part, "metadata"), "uid", record->uid);
    if (actor->claim.removal == CLAIM_UNDER_WAY)
        return store_write_add(store_write(), STORE_DELETE, part);

    json_set_text(json_object_get(part, "metadata"), "resourceVersion", record->version);
    json_object_set_new(part, "status", claim_status_encode(&record->status));
    return store_write_add(store_write(), STORE_SET_STATUS, part);
}

void persist(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    if (actor->storing.busy)
        return;
    actor->storing.busy = true;
    int64_t delay_ms = is_creating(actor) ? connect_creation_delay_ms(actor) : 0;
    if (delay_ms > 0) {
        actor_timer_start(self, &claim_timers(self)->storing, actor_now(self) + delay_ms, on_pause);
        return;
    }
    actor->writing_edits = actor->claim.edits;
    actor_ask(self, actor->links->plane->store, next_write(actor), STORE_TIMEOUT_MS, on_answer,
              NULL);
}
