/* Tells a claim what has become of its pods. The operator may not call a sandbox, so all that it
 * knows is what Kubernetes says. */
#include <string.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/health.h"
#include "proto/kube/sandbox.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    INQUIRY_FIRST_MS = 2000,
    INQUIRY_MOST_MS = 15000,
    /* The kubelet starts a container again at once, but after its second death only in 10 s. */
    PROMPT_DEATHS = 2,
};

static int rank(const struct site *site, const json_t *pod, const char *component)
{
    const char *uid = kube_meta(pod, "uid");
    if (!site_owns(site, pod) || !text_equal(kube_label(pod, KUBE_LABEL_COMPONENT), component) ||
        kube_is_ending(pod) || text_equal(uid, site->stay.spent))
        return 0;
    AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
    bool followed = text_equal(uid, site->stay.pod);
    if (health.evicted)
        return followed ? 5 : 0;
    return 1 + (health.ready ? 2 : 0) + (followed ? 1 : 0);
}

const json_t *site_pod(const struct site *site, const char *component)
{
    const json_t *best = NULL;
    int best_rank = 0;
    map_each(entry, &site->objects[PART_POD]) {
        int its_rank = rank(site, entry->value, component);
        if (its_rank > best_rank) {
            best = entry->value;
            best_rank = its_rank;
        }
    }
    return best;
}

/* Asking why a node does not start a pod. */

static const json_t *stalled_pod(const struct site *site)
{
    static const char *const components[] = {KUBE_PROXY, KUBE_SANDBOX};
    for (size_t i = 0; i < COUNT(components); i++) {
        const json_t *pod = site_pod(site, components[i]);
        AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
        if (health.placed)
            return pod;
    }
    return NULL;
}

static void on_events(void *user, struct kube_answer *answer, const struct berth_error *err UNUSED)
{
    struct site *site = user;
    site->stay.inquiry = NULL;
    AUTO(berth_error_clear) struct berth_error trouble = {0};
    kube_events_trouble(json_object_get(answer->json, "items"), &trouble);
    if (trouble.reason != NULL && site->stay.told == NULL && stalled_pod(site) != NULL)
        site_report(site, &trouble);
    site_wake(site);
}

static void inquire(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct site *site = CONTAINER_OF(timer, struct site, stay.inquiry_timer);
    const json_t *pod = stalled_pod(site);
    if (pod == NULL)
        return;
    site->stay.secret_is_there = false; /* A proxy's pod waits for one that has been deleted. */
    AUTO(mem_free)
    char *query =
        mem_format("fieldSelector=type%%3DWarning,involvedObject.uid%%3D%s", kube_meta(pod, "uid"));
    const struct kube_request request = {
        KUBE_GET, {"v1", "events", .namespace = site->namespace}, .query = query};
    site->stay.inquiry = kube_call_start(site->fleet->client, &request, on_events, site);
}

static void inquire_later(struct site *site)
{
    struct stay *stay = &site->stay;
    struct actor *self = site->fleet->self;
    if (stay->inquiry != NULL || actor_timer_running(&stay->inquiry_timer) ||
        stalled_pod(site) == NULL)
        return;
    int64_t delay_ms = backoff_ms(++stay->inquiries, INQUIRY_FIRST_MS, INQUIRY_MOST_MS);
    actor_timer_start(self, &stay->inquiry_timer, actor_now(self) + delay_ms, inquire);
}

/* Readiness. */

/* A pod's own address answers as soon as it is ready, and a Service's only some time later. */
static void report_ready(struct site *site, const json_t *pod)
{
    struct stay *stay = &site->stay;
    const struct sandbox_class *class = stay->sandbox->class;
    const json_t *service = site_object(site, PART_SERVICE, KUBE_SANDBOX);
    const char *ip = json_string_value(kube_at(pod, "status", "podIP"));
    if (ip == NULL)
        ip = json_string_value(kube_at(service, "spec", "clusterIP"));
    if (ip == NULL || (text_equal(ip, stay->told) && !stay->renote))
        return;

    AUTO(addresses_free) struct addresses addresses = {0};
    for (size_t i = 0; i < class->port_count; i++) {
        AUTO(mem_free) char *address = kube_address(ip, class->ports[i].port);
        addresses_add(&addresses, class->ports[i].name, address);
    }
    AUTO(mem_free) char *channel = kube_address(ip, kube_channel_port(class));
    mem_set(&stay->told, ip);
    stay->was_ready = true;
    stay->renote = false;
    stay->inquiries = 0;
    launcher_sandbox_ready(stay->sandbox, &addresses, channel, &stay->notes);
}

/* Deaths. */

static void report_death(struct site *site, const struct kube_health *health)
{
    struct stay *stay = &site->stay;
    stay->deaths = health->deaths;
    if (health->last_words != NULL)
        launcher_sandbox_log(stay->sandbox, health->last_words, strlen(health->last_words));

    AUTO(berth_error_clear) struct berth_error loop = {0};
    if (health->down && health->deaths >= PROMPT_DEATHS && !stay->was_ready)
        berth_fail(&loop, BERTH_REASON_CRASH_LOOP, "its sandbox keeps dying as it starts; last, %s",
                   health->death.message);
    if (health->trouble.reason == NULL)
        site_report(site, loop.reason != NULL ? &loop : &health->death);
}

static void follow(struct site *site, const json_t *pod, const struct kube_health *health)
{
    struct stay *stay = &site->stay;
    const char *uid = kube_meta(pod, "uid");
    if (!text_equal(uid, stay->pod)) {
        if (stay->pod != NULL)
            site_report(site,
                        &(struct berth_error){BERTH_REASON_SANDBOX_EXITED, "its pod was deleted"});
        mem_set(&stay->pod, uid);
        stay->deaths = health->ready ? health->deaths : 0;
        stay->had_pod |= pod != NULL;
    }
    if (health->deaths > stay->deaths)
        report_death(site, health);
    if (health->evicted || (health->down && health->deaths >= PROMPT_DEATHS)) {
        mem_set(&stay->spent, uid);
        mem_free(&stay->pod);
    }
}

/* A sandbox waits for its proxy as it starts. Later, the proxy comes back by itself. */
static void find_proxy_trouble(const struct site *site, struct berth_error *trouble)
{
    const json_t *pod = site_pod(site, KUBE_PROXY);
    AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
    if (pod == NULL)
        kube_deployment_trouble(site_object(site, PART_DEPLOYMENT, KUBE_PROXY), trouble);
    else if (health.down && health.deaths >= PROMPT_DEATHS && !site->stay.was_ready)
        berth_fail(trouble, BERTH_REASON_LAUNCH_FAILED, "%s", health.death.message);
    else if (health.trouble.reason != NULL)
        berth_fail_copy(trouble, &health.trouble);
    if (trouble->reason != NULL)
        berth_fail_context(trouble, "its proxy");
}

void site_observe(struct site *site)
{
    struct stay *stay = &site->stay;
    const json_t *deployment = site_object(site, PART_DEPLOYMENT, KUBE_SANDBOX);
    const json_t *pod = site_pod(site, KUBE_SANDBOX);
    AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
    follow(site, pod, &health);
    inquire_later(site);

    /* The watch on Deployments may be ahead of that on pods. */
    bool unseen = !stay->had_pod && site->objects[PART_POD].entries.count == 0;
    if (health.ready || (unseen && kube_deployment_is_ready(deployment))) {
        report_ready(site, pod);
        return;
    }
    if (pod == NULL)
        kube_deployment_trouble(deployment, &health.trouble);
    if (health.trouble.reason == NULL)
        find_proxy_trouble(site, &health.trouble);
    if (health.trouble.reason != NULL)
        site_report(site, &health.trouble);
    else if (stay->told != NULL)
        site_report(site, &(struct berth_error){BERTH_REASON_NOT_READY, "its pod is not ready"});
}
