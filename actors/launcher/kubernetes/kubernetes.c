#include "actors/launcher/kubernetes/kubernetes.h"

#include <stdlib.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/sandbox.h"
#include "proto/names.h"
#include "proto/reasons.h"

enum {
    USUAL_MAX_PROCESSES = 1024
};

static int check(const struct sandbox_class *class, struct conditions *notes,
                 struct berth_error *err)
{
    if (kube_check_class(class, err) < 0)
        return -1;
    if (class->rootfs != NULL)
        conditions_set(notes, "RootfsIgnored", true, "Pod", "a pod ignores rootfs, and uses image",
                       0);
    if (class->max_processes != USUAL_MAX_PROCESSES)
        conditions_set(notes, "LimitsEnforced", false, "Pod",
                       "a pod ignores maxProcesses; the kubelet's podPidsLimit bounds it", 0);
    return 0;
}

/* What the cluster holds. */

static struct site *site_of(struct fleet *fleet, const json_t *object)
{
    const char *lineage = kube_label(object, KUBE_LABEL_LINEAGE);
    return name_is_dns_label(lineage) ? site_get(fleet, kube_meta(object, "namespace"), lineage)
                                      : NULL;
}

static void on_changed(void *user, const json_t *was, const json_t *now)
{
    const struct feed *feed = user;
    size_t part = (size_t)(feed - feed->fleet->feeds);
    struct site *from = site_of(feed->fleet, was), *to = site_of(feed->fleet, now);
    if (from != NULL) {
        json_decref(map_remove(&from->objects[part], kube_meta(was, "name")));
        from->vouched &= now != NULL;
        site_wake(from);
    }
    if (to != NULL) {
        map_put(&to->objects[part], kube_meta(now, "name"), json_incref((json_t *)now));
        site_wake(to);
    }
}

static void on_synced(void *user)
{
    map_each(entry, &((struct feed *)user)->fleet->sites)
        site_wake(entry->value);
}

static void on_troubled(void *user, const struct berth_error *err)
{
    actor_log(((struct feed *)user)->fleet->self, "%s", err->message);
}

static void recover(const struct launcher_env *env)
{
    pod_files_sweep(((const struct kubernetes_settings *)env->context)->content_root);
}

static void *open_fleet(struct actor *self, const struct launcher_env *env)
{
    static const struct kube_mirror_events events = {on_changed, on_synced, on_troubled};
    struct fleet *fleet = mem_zalloc(sizeof *fleet);
    *fleet = (struct fleet){self, env->context, .program_dir = env->program_dir};
    fleet->client = kube_client_new(actor_loop(self), fleet->settings->cluster);
    for (enum part part = 0; part < PART_COUNT; part++) {
        struct kube_path path = part_path(part, fleet->settings->namespace, NULL);
        const struct kube_selection selection = {path.api_version, path.plural, path.namespace,
                                                 .labels = KUBE_CLAIMS_OBJECTS};
        struct feed *feed = &fleet->feeds[part];
        feed->fleet = fleet;
        feed->mirror = kube_mirror_open(fleet->client, &selection, &events, feed);
    }
    return fleet;
}

static void close_fleet(void *state)
{
    struct fleet *fleet = state;
    map_each(entry, &fleet->sites)
        site_free(entry->value);
    for (enum part part = 0; part < PART_COUNT; part++)
        kube_mirror_close(fleet->feeds[part].mirror);
    kube_client_close(fleet->client);
    map_free(&fleet->sites);
    map_free(&fleet->peers);
    free(fleet->tools);
    free(fleet);
}

/* What is wanted. */

static void launch(void *state, struct launcher_sandbox *sandbox)
{
    sandbox->data = site_get(state, sandbox->namespace, sandbox->tenancy->lineage);
    site_occupy(sandbox->data, sandbox);
}

static void adopt(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    site_adopt(sandbox->data);
}

static void destroy(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    struct site *site = sandbox->data;
    site->ending = true;
    site_wake(site);
}

static void leave(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    site_vacate(sandbox->data);
}

static bool clear(void *state, const char *namespace, const char *lineage)
{
    struct site *site = site_find(state, namespace, lineage);
    if (fleet_is_synced(state) && (site == NULL || site_is_empty(site)))
        return true;
    site = site_get(state, namespace, lineage);
    site->ending = true;
    site_wake(site);
    return false;
}

static void read_log(void *state UNUSED, struct launcher_sandbox *sandbox, struct reply_to to)
{
    logs_read(sandbox->data, to);
}

const struct launcher kubernetes_launcher = {
    .name = "kubernetes",
    .summary = "A pod, with a Deployment, a Service and a NetworkPolicy of its own",
    .caps = LAUNCHER_CAP_CONFINES_NETWORK | LAUNCHER_CAP_LIMITS_RESOURCES |
            LAUNCHER_CAP_FORWARDS_PORTS | LAUNCHER_CAP_RESUMES | LAUNCHER_CAP_LOGS |
            LAUNCHER_CAP_PROXIES | LAUNCHER_CAP_KEEPS_WARM,
    .check = check,
    .recover = recover,
    .open = open_fleet,
    .close = close_fleet,
    .launch = launch,
    .destroy = destroy,
    .adopt = adopt,
    .read_log = read_log,
    .leave = leave,
    .clear = clear,
};
