/* A claim's sandbox: the terms on which it runs, and the claim's dealings with the driver. */
#include "actors/claim/internal.h"
#include "actors/launcher/choose.h"
#include "actors/launcher/driver.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

/* Not if others read it in the store, or if a crash would leave something of it that counts: a
 * sandbox, a copy of --from, or the number of an attempt. Its placeholders come from its uid, which
 * is not certain until it is stored. */
static bool may_defer(const struct claim_actor *actor)
{
    const struct claim_spec *spec = &actor->claim.record.spec;
    return !actor->links->plane->shared_store && actor->launcher->leave == NULL &&
           actor->launcher->fetch == NULL && spec->overrides.from == NULL &&
           spec->replaces == NULL && !connect_is_wanted(spec);
}

/* A claim keeps the class that it was made with, whatever the registry names since. */
void claim_read_terms(struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    const struct agent_config *config = actor->config;
    const struct catalog_entry *entry = catalog_find(config->catalog, record->spec.handle);
    const struct sandbox_class *class = actor->class = class_set_find(
        config->classes, record->spec.class_kind, record->namespace, record->spec.class_name);

    struct claim_terms *terms = &actor->claim.terms;
    berth_error_clear(&terms->problem);
    conditions_free(&actor->notes);
    terms->outlives = terms->defers = false;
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
    terms->defers = terms->problem.reason == NULL && may_defer(actor);
}

static struct launcher_tenancy tenancy_of(const struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    const struct object *workspace = actor->config->workspace;
    const json_t *spec = workspace != NULL ? workspace->spec : NULL;
    return (struct launcher_tenancy){
        .uid = mem_strdup(record->uid),
        .lineage = mem_strdup(claim_place(actor)),
        .runtime = mem_strdup(record->spec.runtime),
        .session = mem_strdup(record->spec.session),
        .handle = mem_strdup(record->spec.handle),
        .directory = claim_directory(record),
        .volume = mem_strdup(json_get_text(spec, "contentClaimName")),
        .mounted = record->spec.mount.role != NULL,
        .bound = record->status.phase == CLAIM_BOUND,
        .resumes = text_equal(record->status.reason, CLAIM_REASON_RESTARTED),
    };
}

/* Through a socket in a path of the host's, it could hand its directory to another process. */
/* A directory that the user shows it may hold a socket, through which a descriptor can leave. */
bool claim_sandbox_lets_go(const struct claim_actor *actor)
{
    return actor->claim.terms.problem.reason == NULL &&
           (actor->launcher->caps & LAUNCHER_CAP_LETS_GO) != 0 && actor->class->rootfs == NULL &&
           actor->claim.record.spec.overrides.ro.count == 0;
}

void claim_start_sandbox(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    const struct claim_record *record = &actor->claim.record;
    const char *mounted = record->spec.overrides.dir;
    struct driver_start *start = message_new(&driver_start_type);
    start->id = (struct launch_id){actor_self(self), actor->claim.launch};
    start->launcher = actor->launcher;
    actor->works_elsewhere = actor->launcher->fetch != NULL;
    actor->sealed &= claim_sandbox_lets_go(actor);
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
    stop->lineage = mem_strdup(claim_place(actor));
    stop->id = (struct launch_id){actor_self(self), actor->claim.launch};
    stop->leaving = leaving;
    actor_send(self, actor->links->driver, stop);
    connect_end(self);
}

void claim_fetch_logs(struct actor *self, const struct sandbox_request *request)
{
    const struct claim_actor *actor = actor_state(self);
    struct driver_logs *logs = message_new(&driver_logs_type);
    logs->head.reply_to = request->head.reply_to;
    logs->lineage = mem_strdup(claim_place(actor));
    actor_send(self, actor->links->driver, logs);
}

void claim_on_report(struct actor *self, void *message)
{
    struct claim_actor *actor = actor_state(self);
    struct driver_report *report = message;
    if (report->stuck) {
        tend_note_stuck(self, &report->cause);
        return;
    }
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
