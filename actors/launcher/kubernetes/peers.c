/* The Services in classes' allowedServices. Each is watched while some sandbox may reach it. */
#include <stdlib.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/network.h"
#include "runtime/base/text.h"

#define CONDITION "ServicesOpen"

struct peer {
    struct fleet *fleet;
    struct kube_mirror *mirror;
    size_t users;
    bool forbidden;
};

static const char *namespace_of(const struct site *site, const struct class_service *service)
{
    return service->namespace != NULL ? service->namespace : site->namespace;
}

static char *key_of(const struct site *site, const struct class_service *service)
{
    return object_path(namespace_of(site, service), service->name);
}

static void on_synced(void *user)
{
    map_each(entry, &((struct peer *)user)->fleet->sites) {
        struct site *site = entry->value;
        if (site->stay.sandbox != NULL && site->stay.sandbox->class->service_count > 0)
            site_wake(site);
    }
}

static void on_changed(void *user, const json_t *was UNUSED, const json_t *now UNUSED)
{
    on_synced(user);
}

static void on_troubled(void *user, const struct berth_error *err)
{
    struct peer *peer = user;
    peer->forbidden |= berth_error_is(err, BERTH_REASON_FORBIDDEN);
    actor_log(peer->fleet->self, "%s", err->message);
    on_synced(peer);
}

static struct peer *open_peer(struct site *site, const struct class_service *service)
{
    static const struct kube_mirror_events events = {on_changed, on_synced, on_troubled};
    AUTO(mem_free) char *fields = mem_format("metadata.name=%s", service->name);
    const struct kube_selection selection = {"v1", "services", namespace_of(site, service),
                                             .fields = fields};
    struct peer *peer = mem_zalloc(sizeof *peer);
    peer->fleet = site->fleet;
    peer->mirror = kube_mirror_open(site->fleet->client, &selection, &events, peer);
    return peer;
}

void peers_hold(struct site *site)
{
    const struct sandbox_class *class = site->stay.sandbox->class;
    for (size_t i = 0; i < class->service_count; i++) {
        AUTO(mem_free) char *key = key_of(site, &class->services[i]);
        struct peer *peer = map_get(&site->fleet->peers, key);
        if (peer == NULL) {
            peer = open_peer(site, &class->services[i]);
            map_put(&site->fleet->peers, key, peer);
        }
        peer->users++;
    }
}

void peers_release(struct site *site)
{
    const struct sandbox_class *class = site->stay.sandbox->class;
    for (size_t i = 0; i < class->service_count; i++) {
        AUTO(mem_free) char *key = key_of(site, &class->services[i]);
        struct peer *peer = map_get(&site->fleet->peers, key);
        if (--peer->users > 0)
            continue;
        kube_mirror_close(peer->mirror);
        free(map_remove(&site->fleet->peers, key));
    }
}

static void note(struct stay *stay, const struct strlist *closed)
{
    AUTO(mem_free) char *causes = strlist_join(closed, "; ");
    bool open = closed->count == 0;
    stay->renote |= conditions_set(&stay->notes, CONDITION, open, open ? "Open" : "ServiceUnusable",
                                   open ? "each of allowedServices has its rule" : causes, 0);
}

json_t *peers_rules(struct site *site)
{
    const struct sandbox_class *class = site->stay.sandbox->class;
    AUTO(json_drop) json_t *rules = json_array();
    AUTO(strlist_free) struct strlist closed = {0};
    for (size_t i = 0; i < class->service_count; i++) {
        const struct class_service *wanted = &class->services[i];
        AUTO(mem_free) char *key = key_of(site, wanted);
        const struct peer *peer = map_get(&site->fleet->peers, key);
        bool known = kube_mirror_is_synced(peer->mirror);
        if (!known && !peer->forbidden)
            return NULL;

        const json_t *service =
            kube_mirror_get(peer->mirror, namespace_of(site, wanted), wanted->name);
        json_t *rule = kube_service_rule(service);
        if (rule != NULL)
            json_array_append_new(rules, rule);
        else if (service != NULL)
            strlist_addf(&closed, "the Service %s has no pod selector, or no ports", key);
        else
            strlist_addf(&closed, "the Service %s %s", key,
                         known ? "does not exist" : "may not be read by the operator");
    }
    if (class->service_count > 0)
        note(&site->stay, &closed);
    return mem_take(&rules);
}
