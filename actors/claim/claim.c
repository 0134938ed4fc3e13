#include <inttypes.h>
#include <stdlib.h>

#include "actors/agent/mounts.h"
#include "actors/audit/audit.h"
#include "actors/claim/internal.h"
#include "actors/launcher/choose.h"
#include "actors/launcher/driver.h"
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
    struct claim_record record;
    enum claim_origin origin;
};

/* A claim keeps the class that it was made with, whatever the registry names since. */
static void read_terms(struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    const struct agent_config *config = actor->config;
    const struct catalog_entry *entry = catalog_find(config->catalog, record->spec.handle);
    const struct sandbox_class *class = actor->class = class_set_find(
        config->classes, record->spec.class_kind, record->namespace, record->spec.class_name);

    struct claim_terms *terms = &actor->claim.terms;
    berth_error_clear(&terms->problem);
    conditions_free(&actor->notes);
    terms->outlives = false;
    terms->idle_timeout_ms = config->runtime.idle_timeout_ms;
    terms->revision = entry != NULL ? entry->revision : "";
    if (class == NULL) {
        berth_fail(&terms->problem, BERTH_REASON_CLASS_NOT_FOUND, "the %s %s does not exist",
                   kind_info(record->spec.class_kind)->name, record->spec.class_name);
        return;
    }
    terms->startup_timeout_ms = class->startup_timeout_ms;
    actor->size_limit = class->workspace.size_limit;
    if (entry != NULL && entry->class == class && entry->problem.reason != NULL)
        berth_fail_copy(&terms->problem, &entry->problem);
    else
        actor->launcher = launcher_choose(actor->links->plane->launchers, class,
                                          &record->spec.overrides, &actor->notes, &terms->problem);
    if (terms->problem.reason == NULL)
        connect_check_launcher(actor, &terms->problem);
    terms->outlives = terms->problem.reason == NULL && actor->launcher->leave != NULL;
}

static struct launcher_tenancy tenancy_of(const struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    const struct object *workspace = actor->config->workspace;
    const json_t *spec = workspace != NULL ? workspace->spec : NULL;
    return (struct launcher_tenancy){
        .uid = mem_strdup(record->uid),
        .lineage = mem_strdup(actor->lineage),
        .runtime = mem_strdup(record->spec.runtime),
        .session = mem_strdup(record->spec.session),
        .handle = mem_strdup(record->spec.handle),
        .directory = claim_directory(record),
        .volume = mem_strdup(json_get_text(spec, "contentClaimName")),
        .mounted = record->spec.mount.role != NULL,
        .bound = record->status.phase == CLAIM_BOUND,
    };
}

static void launch(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    const char *mounted = record->spec.overrides.dir;
    struct driver_start *start = message_new(&driver_start_type);
    start->lineage = mem_strdup(actor->lineage);
    start->id = (struct launch_id){actor_self(self), actor->claim.launch};
    start->launcher = actor->launcher;
    actor->works_elsewhere = actor->launcher->fetch != NULL;
    start->namespace = mem_strdup(record->namespace);
    start->claim = mem_strdup(record->name);
    start->workspace = mem_strdup(mounted != NULL ? mounted : actor->workspace);
    start->class = class_hold(actor->class);
    start->tenancy = tenancy_of(actor);
    start->egress = connect_begin(self);
    overrides_copy(&start->overrides, &record->spec.overrides);
    actor_send(self, actor->links->driver, start);
}

void claim_stop_sandbox(struct actor *self, bool leaving)
{
    const struct claim_actor *actor = actor_state(self);
    struct driver_stop *stop = message_new(&driver_stop_type);
    stop->namespace = mem_strdup(actor->claim.record.namespace);
    stop->lineage = mem_strdup(actor->lineage);
    stop->id = (struct launch_id){actor_self(self), actor->claim.launch};
    stop->leaving = leaving;
    actor_send(self, actor->links->driver, stop);
    connect_end(self);
}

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

static void record_step(struct actor *self)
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
    record_step(self);
    report(self);
    waiters_settle(self);
    actor_exit(self);
}

static void on_timer(struct actor *self, struct actor_timer *timer UNUSED)
{
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_TIMER});
}

static void carry_out(struct actor *self, const struct claim_effects *effects)
{
    struct claim_actor *actor = actor_state(self);
    if (effects->write || effects->remove)
        persist(self);
    if (effects->prepare)
        tend_prepare(self);
    if (effects->launch)
        launch(self);
    if (effects->stop)
        claim_stop_sandbox(self, false);
    if (effects->sync)
        tend_sync(self, effects->discard);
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

static struct claim_effects step(struct actor *self, struct claim_event event)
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
        record_step(self);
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
    struct claim_effects effects = step(self, event);
    carry_out(self, &effects);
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

static void pass_to_driver(struct actor *self, const struct sandbox_request *request)
{
    const struct claim_actor *actor = actor_state(self);
    struct driver_logs *logs = message_new(&driver_logs_type);
    logs->head.reply_to = request->head.reply_to;
    logs->lineage = mem_strdup(actor->lineage);
    actor_send(self, actor->links->driver, logs);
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
        pass_to_driver(self, request);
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

    struct claim_effects effects = step(self, (struct claim_event){.msg = events[request->verb]});
    waiters_add(self, request);
    carry_out(self, &effects);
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
    read_terms(actor);
    connect_update(self);
}

static void on_check(struct actor *self, void *message)
{
    const struct claim_actor *actor = actor_state(self);
    claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_IDLE_CHECK});

    struct claim_checked *checked = message_new(&claim_checked_type);
    int64_t now_ms = actor_now(self);
    checked->again_ms = claim_idle_at(&actor->claim);
    if (checked->again_ms <= now_ms) /* Its phase cannot be reaped. */
        checked->again_ms = now_ms + actor->claim.terms.idle_timeout_ms + RECHECK_MS;
    actor_reply(self, ((struct message *)message)->reply_to, checked);
}

static void on_report(struct actor *self, void *message)
{
    struct claim_actor *actor = actor_state(self);
    struct driver_report *report = message;
    if (report->ready && report->serial == actor->claim.launch)
        mem_set(&actor->channel, report->channel);
    if (report->ended && report->serial == actor->claim.launch)
        connect_end(self);
    if (report->serial == actor->claim.launch)
        connect_route(self, report->ready ? report->channel : NULL);
    conditions_merge(&report->notes, &actor->notes, 0);
    enum claim_msg down = report->ended ? CLAIM_MSG_ENDED : CLAIM_MSG_UNREADY;
    claim_feed(self, (struct claim_event){
                         report->ready ? CLAIM_MSG_READY : down,
                         .launch = report->serial,
                         .addresses = &report->addresses,
                         .notes = &report->notes,
                         .cause = report->cause.reason != NULL ? &report->cause : NULL,
                     });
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
    actor->claim.record = given->record;
    given->record = (struct claim_record){0};
    actor->lineage = claim_lineage(actor->claim.record.namespace, &actor->claim.record.spec);
    read_terms(actor);

    if (actor->origin == CLAIM_FROM_STORE) {
        claim_feed(self, (struct claim_event){.msg = CLAIM_MSG_LOADED});
        return;
    }
    /* Its first write is of the phase that it begins in. */
    struct claim_effects effects = step(self, (struct claim_event){.msg = CLAIM_MSG_CREATED});
    if (actor->origin == CLAIM_NEW_ADMITTED)
        effects = step(self, (struct claim_event){.msg = CLAIM_MSG_ADMITTED});
    else if (actor->origin == CLAIM_NEW_RELEASED)
        effects = step(self, (struct claim_event){.msg = CLAIM_MSG_RELEASE});
    if (actor->claim.record.status.phase == CLAIM_QUEUED)
        record_step(self);
    carry_out(self, &effects);
}

static void stop(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    waiters_refuse(self, WAITERS_ALL,
                   &(struct berth_error){REASON_ASK_AGAIN, "the claim has stopped"});
    claim_stop_sandbox(self, true);
    claim_record_free(&actor->claim.record);
    berth_error_clear(&actor->claim.terms.problem);
    agent_config_drop(&actor->config);
    conditions_free(&actor->notes);
    message_free(actor->synced);
    free(actor->lineage);
    free(actor->user);
    free(actor->workspace);
    free(actor->channel);
}

static void args_free(void *args)
{
    struct claim_args *given = args;
    agent_config_drop(&given->config);
    claim_record_free(&given->record);
    free(given);
}

static const struct actor_handler handlers[] = {
    {&sandbox_request_type, on_request},
    {&driver_report_type, on_report},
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
    *args =
        (struct claim_args){links, actor_self(agent), agent_config_hold(config), *record, origin};
    *record = (struct claim_record){0};
    struct actor_options options = {name, .child = true, .args = args, .free_args = args_free};
    return actor_spawn(agent, &claim_kind, &options);
}
