#include "actors/launcher/kubernetes/site.h"

#include <stdlib.h>

#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    PAUSE_FIRST_MS = 20,
    PAUSE_MOST_MS = 5000,
    PATIENCE_MS = 10000,
    QUIET_SETBACKS = 5, /* A conflict or two is not worth a line in the log. */
};

struct kube_path part_path(enum part part, const char *namespace, const char *name)
{
    static const char *const kinds[PART_COUNT][2] = {
        [PART_POLICY] = {"networking.k8s.io/v1", "networkpolicies"},
        [PART_SERVICE] = {"v1", "services"},
        [PART_DEPLOYMENT] = {"apps/v1", "deployments"},
        [PART_POD] = {"v1", "pods"},
    };
    return (struct kube_path){kinds[part][0], kinds[part][1], namespace, .name = name};
}

bool fleet_is_synced(const struct fleet *fleet)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        if (!kube_mirror_is_synced(fleet->feeds[part].mirror))
            return false;
    return true;
}

struct site *site_find(struct fleet *fleet, const char *namespace, const char *lineage)
{
    AUTO(mem_free) char *key = object_path(namespace, lineage);
    return map_get(&fleet->sites, key);
}

struct site *site_get(struct fleet *fleet, const char *namespace, const char *lineage)
{
    struct site *site = site_find(fleet, namespace, lineage);
    if (site != NULL)
        return site;
    AUTO(mem_free) char *key = object_path(namespace, lineage);
    site = mem_zalloc(sizeof *site);
    site->fleet = fleet;
    site->key = map_put(&fleet->sites, key, site);
    site->namespace = mem_strdup(namespace);
    site->lineage = mem_strdup(lineage);
    return site;
}

static void on_impatient(struct actor *self UNUSED, struct actor_timer *timer)
{
    site_wake(CONTAINER_OF(timer, struct site, stay.patience));
}

static struct kube_owner owner_of(const struct launcher_sandbox *sandbox)
{
    const struct launcher_tenancy *tenancy = sandbox->tenancy;
    const struct object *class = sandbox->class->object;
    if (tenancy->warm)
        return (struct kube_owner){sandbox->namespace, class->name, class->uid, tenancy->lineage,
                                   kind_info(class->kind)->name};
    return (struct kube_owner){sandbox->namespace, sandbox->claim, tenancy->uid,
                               .lineage = tenancy->lineage};
}

void site_occupy(struct site *site, struct launcher_sandbox *sandbox)
{
    const struct launcher_tenancy *tenancy = sandbox->tenancy;
    struct actor *self = site->fleet->self;
    site->ending = site->vouched = false;
    site->stay = (struct stay){
        .sandbox = sandbox,
        .owner = owner_of(sandbox),
        .has_room = !tenancy->warm,
        .was_ready = tenancy->bound,
        .told = tenancy->bound ? mem_strdup("") : NULL,
    };
    int64_t half_ms = sandbox->class->startup_timeout_ms / 2;
    actor_timer_start(self, &site->stay.patience,
                      actor_now(self) + (half_ms < PATIENCE_MS ? half_ms : PATIENCE_MS),
                      on_impatient);
    peers_hold(site);
    site_wake(site);
}

void site_adopt(struct site *site)
{
    struct stay *stay = &site->stay;
    stay->owner = owner_of(stay->sandbox);
    stay->adopting = true;
    stay->built = false;
    mem_free(&stay->told);
    site->pause_until_ms = 0;
    site_wake(site);
}

static void end_stay(struct site *site)
{
    struct stay *stay = &site->stay;
    if (stay->sandbox == NULL)
        return;
    kube_call_cancel(mem_take(&site->call));
    json_drop(&site->subject);
    logs_cancel(site);
    peers_release(site);
    actor_timer_stop(&stay->patience);
    actor_timer_stop(&stay->expiry);
    actor_timer_stop(&stay->inquiry_timer);
    kube_call_cancel(stay->inquiry);
    json_drop(&stay->secret);
    conditions_free(&stay->notes);
    free(stay->pod);
    free(stay->spent);
    free(stay->told);
    *stay = (struct stay){0};
}

void site_vacate(struct site *site)
{
    struct launcher_sandbox *sandbox = site->stay.sandbox;
    end_stay(site);
    site_wake(site);
    if (sandbox != NULL)
        launcher_sandbox_ended(sandbox, NULL);
}

void site_free(struct site *site)
{
    end_stay(site);
    actor_timer_stop(&site->timer);
    kube_call_cancel(site->call);
    json_drop(&site->subject);
    chore_disown(site->chore);
    for (enum part part = 0; part < PART_COUNT; part++) {
        map_each(entry, &site->objects[part])
            json_decref(entry->value);
        map_free(&site->objects[part]);
    }
    map_remove(&site->fleet->sites, site->key);
    free(site->namespace);
    free(site->lineage);
    free(site);
}

bool site_is_empty(const struct site *site)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        if (site->objects[part].entries.count > 0)
            return false;
    return site->call == NULL;
}

/* Either mark may have drifted. A warm sandbox's name serves one claim, ever. */
bool site_owns(const struct site *site, const json_t *object)
{
    const char *uid = site->stay.owner.uid;
    return uid != NULL && (warm_is_name(site->lineage) ||
                           text_equal(kube_label(object, KUBE_LABEL_CLAIM_UID), uid) ||
                           text_equal(object_owner_uid(object), uid));
}

const json_t *site_object(const struct site *site, enum part part, const char *component)
{
    AUTO(mem_free) char *name = kube_name(&site->stay.owner, component);
    const json_t *object = map_get(&site->objects[part], name);
    return site_owns(site, object) ? object : NULL;
}

void site_report(struct site *site, const struct berth_error *cause)
{
    struct stay *stay = &site->stay;
    bool waits = berth_error_is(cause, BERTH_REASON_NOT_READY);
    if (stay->sandbox == NULL || stay->hopeless ||
        (waits && stay->told == NULL && actor_timer_running(&stay->patience)))
        return;
    stay->hopeless = !waits && !berth_error_is(cause, BERTH_REASON_SANDBOX_EXITED);
    mem_free(&stay->told);
    launcher_sandbox_unready(stay->sandbox, cause);
}

void site_pause(struct site *site, const struct berth_error *why)
{
    struct actor *self = site->fleet->self;
    site->pause_until_ms =
        actor_now(self) + backoff_ms(++site->setbacks, PAUSE_FIRST_MS, PAUSE_MOST_MS);
    if (why != NULL && site->setbacks == QUIET_SETBACKS)
        actor_log(self, "%s: %s; berth keeps trying", site->key, why->message);
}

static void take_down(struct site *site)
{
    if (step_keep_log(site) || !step_clear(site))
        return;
    if (site->stay.secret != NULL) {
        step_remove_secret(site);
        return;
    }
    site->ending = false;
    site_vacate(site);
    launcher_lineage_cleared(site->fleet->self, site->lineage);
}

/* A site that has objects and no sandbox is left alone, unless it is a stray: its claim may yet
 * adopt it, and if that is gone, Kubernetes collects what it owned. */
static void on_wake(struct actor *self, struct actor_timer *timer)
{
    struct site *site = CONTAINER_OF(timer, struct site, timer);
    const struct stay *stay = &site->stay;
    if (!fleet_is_synced(site->fleet))
        return;
    if (stay->built && !stay->hopeless && !site->ending)
        site_observe(site);
    if (site->call != NULL || site->chore != NULL)
        return;

    if (actor_now(self) < site->pause_until_ms)
        actor_timer_start(self, timer, site->pause_until_ms, on_wake);
    else if (site->ending)
        take_down(site);
    else if (stay->sandbox != NULL && !stay->hopeless)
        site_build(site);
    else if (site_may_be_stray(site))
        step_vet(site);
    else if (stay->sandbox == NULL && site_is_empty(site) && !site->tidy)
        step_remove_files(site);
    else if (stay->sandbox == NULL && site_is_empty(site))
        site_free(site);
}

void site_wake(struct site *site)
{
    struct actor *self = site->fleet->self;
    actor_timer_start(self, &site->timer, actor_now(self), on_wake);
}
