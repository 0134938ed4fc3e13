/* The claim actor: how it starts and stops, and what it makes of each message. */
#include <inttypes.h>
#include <stdlib.h>

#include "actors/agent/mounts.h"
#include "actors/claim/internal.h"
#include "actors/launcher/driver.h"
#include "actors/store/uid.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    WAITER_LIMIT = 1024,
    RECHECK_MS = 1000
};

struct claim_args {
    const struct plane_links *links;
    struct actor_ref agent;
    const struct agent_config *config;
    struct claim_record *record; /* Until it has started. */
    enum claim_origin origin;
};

struct claim_timers *claim_timers(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    if (actor->timers == NULL)
        actor->timers = mem_zalloc(sizeof *actor->timers);
    return actor->timers;
}

static int check_request(struct actor *self, const struct sandbox_request *request,
                         struct berth_error *err)
{
    const struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    if (actor->waiters.count >= WAITER_LIMIT)
        return berth_fail(err, BERTH_REASON_OVERLOADED,
                          "%d callers are waiting on the claim %s; try again shortly", WAITER_LIMIT,
                          record->name);
    bool staying = record->status.phase != CLAIM_REAPING ||
                   claim_ends_as(&actor->claim, CLAIM_REASON_REPLACED);
    if (staying && !overrides_empty(&request->overrides) &&
        !overrides_equal(&request->overrides, &record->spec.overrides))
        return berth_fail(
            err, BERTH_REASON_MOUNT_CONFLICT,
            "the session already holds %s with other flags (see `berth describe claim "
            "%s`); give the same ones or none, or release it first",
            record->spec.handle, record->name);
    if (staying && request->verb == SANDBOX_ACQUIRE)
        return mounts_check(self, actor->links->plane, actor->config, record, request, err);
    return 0;
}

static void note_user(struct actor *self, const char *user)
{
    struct claim_actor *actor = actor_state(self);
    if (user == NULL || text_equal(user, actor->user))
        return;
    mem_set(&actor->user, user);
    connect_update(self);
}

static void on_request(struct actor *self, void *message)
{
    static const enum claim_msg events[] = {
        [SANDBOX_ACQUIRE] = CLAIM_MSG_ACQUIRE,
        [SANDBOX_RENEW] = CLAIM_MSG_RENEW,
        [SANDBOX_PROMOTE] = CLAIM_MSG_PROMOTE,
        [SANDBOX_RELEASE] = CLAIM_MSG_RELEASE,
    };
    const struct claim_actor *actor = actor_state(self);
    const struct sandbox_request *request = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (request->verb == SANDBOX_LOGS) {
        claim_fetch_logs(self, request);
        return;
    }
    if (request->verb == SANDBOX_REFUSALS) {
        connect_report_refusals(self, request->head.reply_to);
        return;
    }
    if (check_request(self, request, &err) < 0) {
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    note_user(self, request->person.user);
    connect_take_secrets(self, &request->overrides);
    if (request->verb == SANDBOX_SECRETS) {
        connect_reply(self, request->head.reply_to, NULL);
        return;
    }
    if (request->verb == SANDBOX_RELEASE && actor->claim.record.status.phase != CLAIM_REAPING)
        waiters_refuse(
            self, WAITERS_OF(SANDBOX_ACQUIRE),
            &(struct berth_error){BERTH_REASON_UNKNOWN_CLAIM,
                                  "the claim was released while this call waited for it"});

    struct claim_effects effects = claim_take_in(
        self, (struct claim_event){events[request->verb], .wait_ms = request->wait_ms});
    waiters_add(self, request);
    claim_carry_out(self, &effects);
}

static void on_admit(struct actor *self, void *message UNUSED)
{
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_ADMITTED});
}

static void on_eviction(struct actor *self, void *message)
{
    const struct claim_record *record = &((struct claim_actor *)actor_state(self))->claim.record;
    if (!text_equal(record->uid, ((struct claim_eviction *)message)->uid) ||
        record->status.phase == CLAIM_REAPING)
        return;
    waiters_refuse(self, WAITERS_OF(SANDBOX_ACQUIRE),
                   &(struct berth_error){BERTH_REASON_UNKNOWN_CLAIM,
                                         "the claim was deleted while this call waited for it"});
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_RELEASE});
}

static void on_configure(struct actor *self, void *message)
{
    struct claim_actor *actor = actor_state(self);
    agent_config_drop(&actor->config);
    actor->config = mem_take(&((struct agent_configure *)message)->config);
    claim_read_terms(actor);
    connect_update(self);
}

static void on_check(struct actor *self, void *message)
{
    const struct claim_actor *actor = actor_state(self);
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_IDLE_CHECK});

    struct claim_checked *checked = message_new(&claim_checked_type);
    int64_t now_ms = actor_now(self);
    checked->now_ms = now_ms;
    checked->again_ms = claim_idle_at(&actor->claim);
    if (checked->again_ms <= now_ms) /* Its phase cannot be reaped. */
        checked->again_ms = now_ms + actor->claim.terms.idle_timeout_ms + RECHECK_MS;
    actor_reply(self, ((struct message *)message)->reply_to, checked);
}

static void on_over_limit(struct actor *self, void *message)
{
    const struct claim_actor *actor = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_WORKSPACE_FULL,
               "its workspace has grown to %" PRId64
               " bytes, past the class's sizeLimit of %" PRId64,
               ((struct content_over_limit *)message)->size, actor->size_limit);
    claim_feed(self, (struct claim_event){CLAIM_MSG_OVER_LIMIT, .cause = &err});
}

static void start(struct actor *self, const void *args)
{
    struct claim_actor *actor = actor_state(self);
    struct claim_args *given = (struct claim_args *)args;
    actor->links = given->links;
    actor->agent = given->agent;
    actor->origin = given->origin;
    actor->config = mem_take(&given->config);
    actor->claim.record = *given->record;
    mem_free(&given->record);
    actor->lineage = claim_lineage(actor->claim.record.namespace, &actor->claim.record.spec);
    names_pack(actor);
    claim_read_terms(actor);

    if (actor->origin == CLAIM_FROM_STORE) {
        claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_LOADED});
        return;
    }
    if (actor->origin == CLAIM_NEW_ADMITTED && actor->claim.terms.defers)
        actor->claim.record.uid = store_uid_new(self);
    /* Its first write is of the phase that it begins in. */
    struct claim_effects effects =
        claim_take_in(self, (struct claim_event){.msg = CLAIM_MSG_CREATED});
    if (actor->origin == CLAIM_NEW_ADMITTED)
        effects = claim_take_in(self, (struct claim_event){.msg = CLAIM_MSG_ADMITTED});
    else if (actor->origin == CLAIM_NEW_RELEASED)
        effects = claim_take_in(self, (struct claim_event){.msg = CLAIM_MSG_RELEASE});
    if (actor->claim.record.status.phase == CLAIM_QUEUED)
        claim_audit(self);
    claim_carry_out(self, &effects);
}

static void stop(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    waiters_refuse(self, WAITERS_ALL,
                   &(struct berth_error){REASON_ASK_AGAIN, "the claim has stopped"});
    claim_stop_sandbox(self, true);
    names_free(actor);
    claim_record_free(&actor->claim.record);
    berth_error_clear(&actor->claim.terms.problem);
    agent_config_drop(&actor->config);
    conditions_free(&actor->notes);
    message_free(actor->synced);
    free(actor->user);
    free(actor->offer);
    free(actor->workspace);
    free(actor->channel);
    free(actor->timers);
}

static void args_free(void *args)
{
    struct claim_args *given = args;
    agent_config_drop(&given->config);
    if (given->record != NULL)
        claim_record_free(given->record);
    free(given->record);
    free(given);
}

static const struct actor_handler handlers[] = {
    {&sandbox_request_type, on_request},
    {&driver_report_type, claim_on_report},
    {&claim_admit_type, on_admit},
    {&claim_check_type, on_check},
    {&claim_eviction_type, on_eviction},
    {&agent_configure_type, on_configure},
    {&content_over_limit_type, on_over_limit},
    {0},
};

static const struct actor_kind claim_kind = {
    .name = CLAIM_KIND,
    .state_size = sizeof(struct claim_actor),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref claim_spawn(struct actor *agent, const struct plane_links *links,
                             const struct agent_config *config, struct claim_record *record,
                             enum claim_origin origin)
{
    AUTO(mem_free) char *name = object_path(record->namespace, record->name);
    struct claim_args *args = mem_zalloc(sizeof *args);
    *args = (struct claim_args){links, actor_self(agent), agent_config_hold(config),
                                mem_zalloc(sizeof *record), origin};
    *args->record = *record;
    *record = (struct claim_record){0};
    struct actor_options options = {name, .child = true, .args = args, .free_args = args_free};
    return actor_spawn(agent, &claim_kind, &options);
}
