#include "actors/agent/agent.h"

#include "actors/agent/intake.h"
#include "actors/agent/mounts.h"
#include "actors/agent/request.h"
#include "actors/agent/roster.h"
#include "actors/claim/claim.h"
#include "actors/launcher/driver.h"
#include "actors/reaper/reaper.h"
#include "actors/store/store.h"
#include "proto/api/listing.h"
#include "proto/reasons.h"

enum {
    VACATE_POLL_MS = 50,
    VACATE_MOST_MS = 45 * 1000,
};

struct agent {
    const struct plane_links *links;
    const struct agent_config *config;
    struct roster roster;
    struct list pending_mounts;
    bool hinted; /* Of newcomers, which it has yet to read. */
    struct actor_timer vacating;
    int64_t started_ms;
    bool loaded;
    struct reply_to configurer; /* Waits for that. */
};

static struct intake intake_of(struct actor *self)
{
    struct agent *agent = actor_state(self);
    return (struct intake){self, agent->links, agent->config, &agent->roster};
}

static bool has_free_slot(const struct agent *agent)
{
    return agent->config->refusal.reason == NULL &&
           agent->roster.holding < agent->config->runtime.max_concurrent;
}

static void admit_queued(struct actor *self)
{
    struct agent *agent = actor_state(self);
    struct seat *seat;
    while (agent->loaded && has_free_slot(agent) &&
           (seat = roster_first_queued(&agent->roster)) != NULL) {
        roster_advance(&agent->roster, seat, SEAT_HOLDING);
        actor_send(self, seat->claim, message_new(&claim_admit_type));
    }
}

/* What a new claim is asked to be. The rest comes from the runtime and its registry. */
struct wish {
    const char *session, *handle;
    const struct overrides *overrides;
    const struct mount *mount;
    const char *replaces;
    int64_t attempt;
    bool released;
};

static struct claim_record draft(const struct agent *agent, const struct registry_sandbox *sandbox,
                                 const struct wish *wish, int64_t now_ms)
{
    const struct agent_config *config = agent->config;
    int64_t arrival = now_ms * 1000;
    struct claim_record record = {
        .namespace = mem_strdup(config->object->namespace),
        .spec =
            {
                .runtime = mem_strdup(config->object->name),
                .session = mem_strdup(wish->session),
                .handle = mem_strdup(wish->handle),
                .class_name = mem_strdup(sandbox->class_name),
                .class_kind = sandbox->class_kind,
                .target_path = mem_strdup(sandbox->target_path),
                .workspace_ref = mem_strdup(config->runtime.workspace),
                .session_workspace = sandbox->session_workspace && wish->mount->role == NULL,
                .arrival =
                    arrival > agent->roster.last_arrival ? arrival : agent->roster.last_arrival + 1,
                .attempt = wish->attempt,
                .replaces = mem_strdup(wish->replaces),
                .connections = grants_of(&config->runtime, sandbox),
            },
    };
    overrides_copy(&record.spec.overrides, wish->overrides);
    mount_copy(&record.spec.mount, wish->mount);
    record.name = claim_name(record.namespace, &record.spec);
    const struct ranking *ranking = &agent->links->plane->ranking;
    if (ranking->priority != NULL && !wish->released)
        record.spec.priority = ranking->priority(ranking->context, &record);
    return record;
}

static struct seat *open_claim(struct actor *self, const struct catalog_entry *entry,
                               const struct wish *wish)
{
    static const enum claim_origin origins[] = {
        [SEAT_QUEUED] = CLAIM_NEW_QUEUED,
        [SEAT_HOLDING] = CLAIM_NEW_ADMITTED,
        [SEAT_DONE] = CLAIM_NEW_RELEASED,
    };
    struct agent *agent = actor_state(self);
    bool admitted = has_free_slot(agent) && agent->roster.queue.count == 0;
    enum seat_stage stage = wish->released ? SEAT_DONE : admitted ? SEAT_HOLDING : SEAT_QUEUED;
    struct claim_record record = draft(agent, entry->sandbox, wish, actor_now(self));
    struct seat *seat =
        roster_add(&agent->roster, wish->session, wish->handle, stage, record.spec.arrival);
    roster_rank(&agent->roster, seat, record.spec.priority);
    seat->claim = claim_spawn(self, agent->links, agent->config, &record, origins[stage]);
    return seat;
}

/* The seat that a request is for, made if the request makes one. NULL with no error if there is
 * no such claim. */
static struct seat *seat_for(struct actor *self, const struct sandbox_request *request,
                             struct berth_error *err)
{
    struct agent *agent = actor_state(self);
    struct seat *seat = roster_find(&agent->roster, request->session, request->handle);
    struct wish wish = {request->session, request->handle, &request->overrides, &request->mount,
                        .released = request->verb == SANDBOX_RELEASE};

    if (request->verb == SANDBOX_ACQUIRE) {
        const struct catalog_entry *entry = agent_config_admit(agent->config, request->handle, err);
        if (entry == NULL || seat != NULL)
            return entry != NULL ? seat : NULL;
        const struct intake intake = intake_of(self);
        if (intake_check_limits(&intake, entry->sandbox, request->session, err) < 0)
            return NULL;
        return open_claim(self, entry, &wish);
    }
    if (request->verb == SANDBOX_RENEW && agent_config_check(agent->config, err) < 0)
        return NULL;
    if (request->verb == SANDBOX_RELEASE && seat == NULL) {
        const struct catalog_entry *entry = catalog_find(agent->config->catalog, request->handle);
        if (entry != NULL && entry->sandbox->session_workspace)
            return open_claim(self, entry, &wish);
    }
    return seat;
}

static json_t *port_names(const struct catalog *catalog, const char *handle)
{
    const struct catalog_entry *entry = handle != NULL ? catalog_find(catalog, handle) : NULL;
    const struct sandbox_class *class = entry != NULL ? entry->class : NULL;
    json_t *names = json_object();
    for (size_t i = 0; class != NULL && i < class->port_count; i++) {
        AUTO(mem_free) char *number = mem_format("%d", (int)class->ports[i].port);
        json_set_text(names, number, class->ports[i].name);
    }
    return names;
}

static void send_catalog(struct actor *self, struct reply_to to, const char *handle)
{
    const struct agent_config *config = ((struct agent *)actor_state(self))->config;
    if (config->refusal.reason != NULL) {
        actor_refuse_with(self, to, &config->refusal);
        return;
    }
    struct sandbox_catalog *answer = message_new(&sandbox_catalog_type);
    answer->listing = sandbox_listing_encode(config->catalog);
    answer->ports = port_names(config->catalog, handle);
    actor_reply(self, to, answer);
}

static void on_request(struct actor *self, void *message)
{
    struct agent *agent = actor_state(self);
    struct sandbox_request *request = message;
    struct reply_to to = request->head.reply_to;
    if (!agent->loaded) {
        actor_refuse(self, to, REASON_ASK_AGAIN, "it is still reading its claims");
        return;
    }
    if (request->verb == SANDBOX_CATALOG) {
        send_catalog(self, to, request->handle);
        return;
    }
    if (roster_find(&agent->roster, request->session, request->handle) == NULL &&
        !mounts_are_settled(agent->config, request)) {
        mounts_resolve(self, &agent->pending_mounts, agent->links->plane, agent->config);
        return;
    }

    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct seat *seat = seat_for(self, request, &err);
    if (seat != NULL) {
        request->position = roster_position(&agent->roster, seat);
        actor_send(self, seat->claim, actor_keep(self));
    } else if (err.reason != NULL) {
        actor_refuse_with(self, to, &err);
    } else {
        request_refuse_unknown(self, to, request->session, request->handle);
    }
}

static void on_report(struct actor *self, void *message)
{
    struct agent *agent = actor_state(self);
    const struct claim_report *report = message;
    struct seat *seat = roster_find(&agent->roster, report->session, report->handle);
    if (seat == NULL || seat->claim.id != report->claim.id)
        return;
    if (report->gone)
        roster_remove(&agent->roster, seat);
    else
        roster_advance(&agent->roster, seat, SEAT_DONE);
    admit_queued(self);

    const struct catalog_entry *entry =
        report->replaced != NULL ? agent_config_admit(agent->config, report->handle, NULL) : NULL;
    if (entry != NULL)
        open_claim(self, entry,
                   &(struct wish){report->session, report->handle, &report->overrides,
                                  &report->mount, report->replaced,
                                  .attempt = report->attempt + 1});
}

static void on_newcomers(struct actor *self, void *context UNUSED, void *reply,
                         const struct berth_error *err)
{
    struct agent *agent = actor_state(self);
    const struct intake intake = intake_of(self);
    agent->hinted = false;
    if (err != NULL)
        return;
    intake_admit(&intake, reply);
    admit_queued(self);
}

static void on_intake_hint(struct actor *self, void *message UNUSED)
{
    struct agent *agent = actor_state(self);
    if (!agent->loaded || agent->hinted)
        return;
    agent->hinted = true;
    actor_ask(self, agent->links->plane->store,
              store_read(KIND_CLAIM, agent->config->object->namespace, NULL, NULL),
              STORE_TIMEOUT_MS, on_newcomers, NULL);
}

static void read_claims(struct actor *self, const struct store_objects *before);

static void on_claims(struct actor *self, void *context UNUSED, void *reply,
                      const struct berth_error *err)
{
    struct agent *agent = actor_state(self);
    const struct store_objects *page = reply;
    if (err != NULL) {
        actor_fail(self, err);
        return;
    }
    const struct intake intake = intake_of(self);
    for (size_t i = 0; i < page->count; i++)
        intake_resume(&intake, page->items[i]);
    if (page->count == STORE_PAGE) {
        read_claims(self, page);
        return;
    }
    agent->loaded = true;
    actor_set_label(self, "running");
    roster_sort(&agent->roster);
    admit_queued(self);
    reaper_review(self, agent->links->plane->hub);
    actor_reply(self, agent->configurer, NULL);
}

static void read_claims(struct actor *self, const struct store_objects *before)
{
    const struct agent *agent = actor_state(self);
    const struct object *runtime = agent->config->object;
    void *read =
        store_read_scan(store_read(KIND_CLAIM, runtime->namespace, NULL, runtime->uid), before);
    actor_ask(self, agent->links->plane->store, read, STORE_TIMEOUT_MS, on_claims, NULL);
}

static void await_vacancy(struct actor *self, struct actor_timer *timer);

static void on_vacated(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err)
{
    struct agent *agent = actor_state(self);
    int64_t now_ms = actor_now(self);
    if (err != NULL && now_ms < agent->started_ms + VACATE_MOST_MS)
        actor_timer_start(self, &agent->vacating, now_ms + VACATE_POLL_MS, await_vacancy);
    else
        read_claims(self, NULL);
}

/* An agent that failed may have had claims that were not stored yet. Their sandboxes keep their
 * slots until they have ended. */
static void await_vacancy(struct actor *self, struct actor_timer *timer UNUSED)
{
    const struct agent *agent = actor_state(self);
    struct driver_vacated *request = message_new(&driver_vacated_type);
    request->namespace = mem_strdup(agent->config->object->namespace);
    request->runtime = mem_strdup(agent->config->object->name);
    actor_ask(self, agent->links->driver, request, STORE_TIMEOUT_MS, on_vacated, NULL);
}

static void spread_config(struct actor *self, const struct agent_config *old)
{
    struct agent *agent = actor_state(self);
    map_each(entry, &agent->roster.seats)
        actor_send(self, ((struct seat *)entry->value)->claim, agent_configure(agent->config));
    admit_queued(self);
    if (agent->config->runtime.idle_timeout_ms < old->runtime.idle_timeout_ms)
        reaper_review(self, agent->links->plane->hub);
}

static void on_configure(struct actor *self, void *message)
{
    struct agent *agent = actor_state(self);
    struct agent_configure *configure = message;
    AUTO(agent_config_drop) const struct agent_config *old = agent->config;
    agent->config = mem_take(&configure->config);
    if (old == NULL)
        await_vacancy(self, NULL);
    else if (!agent_config_equal(old, agent->config))
        spread_config(self, old);

    agent->configurer = configure->head.reply_to;
    if (agent->loaded)
        actor_reply(self, agent->configurer, NULL);
}

static void start(struct actor *self, const void *args)
{
    struct agent *agent = actor_state(self);
    agent->links = args;
    agent->started_ms = actor_now(self);
    actor_set_label(self, "loading");
}

static void stop(struct actor *self)
{
    struct agent *agent = actor_state(self);
    if (!agent->loaded)
        actor_refuse(self, agent->configurer, BERTH_REASON_GONE, "the agent has stopped");
    mounts_abandon(self, &agent->pending_mounts);
    roster_free(&agent->roster);
    agent_config_drop(&agent->config);
}

static const struct actor_handler handlers[] = {
    {&sandbox_request_type, on_request},
    {&claim_report_type, on_report},
    {&agent_configure_type, on_configure},
    {&intake_hint_type, on_intake_hint},
    {0},
};

const struct actor_kind agent_kind = {
    .name = AGENT_KIND,
    .state_size = sizeof(struct agent),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};
