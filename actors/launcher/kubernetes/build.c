/* What a site should hold, in the order in which it is made: a policy comes before its pod. */
#include <string.h>
#include <sys/utsname.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/network.h"
#include "proto/kube/proxy.h"
#include "proto/kube/sandbox.h"
#include "proto/omnia.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

#define DEFAULT_VOLUME "content"

/* As the label kubernetes.io/arch has it. */
static const char *architecture_of(const struct utsname *system)
{
    if (text_equal(system->machine, "x86_64"))
        return "amd64";
    return text_equal(system->machine, "aarch64") ? "arm64" : system->machine;
}

static bool build_proxy(struct site *site, const char *authority)
{
    const struct kube_owner *owner = &site->stay.owner;
    const struct kubernetes_proxies *settings = &site->fleet->settings->proxies;
    const struct class_port port = {KUBE_PROXY, KUBE_PROXY_PORT};
    const struct kube_proxy proxy = {
        *owner, pod_user(), settings->image, settings->link, settings->server_name, authority};
    return step_ensure(site, kube_proxy_policy(owner)) &&
           step_ensure(site, kube_service(owner, KUBE_PROXY, &port, 1)) &&
           step_ensure(site, kube_proxy_deployment(&proxy));
}

static bool build_policy(struct site *site)
{
    const struct launcher_sandbox *sandbox = site->stay.sandbox;
    const char *agent_name = site->fleet->settings->agent_name;
    AUTO(json_drop) json_t *services = peers_rules(site);
    const struct kube_sandbox_network network = {
        .class = sandbox->class,
        .agent_name = agent_name != NULL ? agent_name : OMNIA_AGENT_NAME,
        .runtime = sandbox->tenancy->runtime,
        .services = services,
        .proxied = sandbox->egress != NULL,
    };
    return services != NULL && step_ensure(site, kube_sandbox_policy(&site->stay.owner, &network));
}

/* A sandbox has no DNS, so it knows its proxy by the Service's address. */
static char *find_proxy(const struct site *site, struct strlist *env)
{
    const json_t *service = site_object(site, PART_SERVICE, KUBE_PROXY);
    const char *ip = json_string_value(kube_at(service, "spec", "clusterIP"));
    char *address = kube_address(ip != NULL ? ip : "", KUBE_PROXY_PORT);
    AUTO(mem_free) char *url = mem_format("http://%s", address);
    sandbox_egress_environment(site->stay.sandbox->egress, url, KUBE_TRUST, env);
    return address;
}

static json_t *deployment_of(const struct site *site, const char *authority)
{
    const struct launcher_sandbox *sandbox = site->stay.sandbox;
    const struct launcher_tenancy *tenancy = sandbox->tenancy;
    struct utsname system;
    uname(&system);
    AUTO(pod_files_free) struct pod_files files = {0};
    pod_files_name(&files, site->namespace, site->lineage);
    AUTO(strlist_free) struct strlist env = {0};
    AUTO(mem_free) char *proxy = authority != NULL ? find_proxy(site, &env) : NULL;
    return kube_sandbox_deployment(&(struct kube_sandbox){
        .owner = site->stay.owner,
        .class = sandbox->class,
        .user = pod_user(),
        .architecture = architecture_of(&system),
        .volume = tenancy->volume != NULL ? tenancy->volume : DEFAULT_VOLUME,
        .directory = tenancy->directory,
        .tools = site->fleet->tools,
        .lock = files.lock,
        /* Another runtime may number inodes in its own way. */
        .inode = tenancy->mounted && sandbox->class->runtime_class == NULL ? site->stay.inode : 0,
        .env = &env,
        .proxy = proxy,
        .authority = authority,
        .trust = files.trust,
    });
}

static bool build_objects(struct site *site)
{
    const struct sandbox_class *class = site->stay.sandbox->class;
    AUTO(mem_free) char *authority = site_secret_text(site, KUBE_PROXY_CERTIFICATE);
    if (!build_policy(site))
        return false;
    /* The policy alone lets a claim in, and makes the sandbox its own. The rest can follow. */
    if (site->stay.adopting)
        site_observe(site);
    return (authority == NULL || build_proxy(site, authority)) &&
           step_ensure(site, kube_service(&site->stay.owner, KUBE_SANDBOX, class->ports,
                                          class->port_count)) &&
           step_ensure(site, deployment_of(site, authority));
}

/* Its ReplicaSet makes another at once, where the kubelet would wait ever longer. */
static void replace_spent_pod(struct site *site)
{
    map_each(entry, &site->objects[PART_POD])
        if (!kube_is_ending(entry->value) &&
            text_equal(kube_meta(entry->value, "uid"), site->stay.spent))
            step_delete(site, entry->value);
}

static bool find_room(struct site *site)
{
    site->stay.has_room = site->stay.has_room || site_has_room(site);
    if (site->stay.has_room)
        return true;
    site_report(site, &(struct berth_error){BERTH_REASON_NOT_READY,
                                            "the pods of an earlier pool have yet to end"});
    site_pause(site, NULL);
    site_wake(site);
    return false;
}

void site_build(struct site *site)
{
    struct stay *stay = &site->stay;
    if (!step_clear(site) || !find_room(site))
        return;
    if (stay->sandbox->egress != NULL && !stay->secret_is_there) {
        step_secret(site);
    } else if (!stay->files_are_there) {
        step_make_files(site);
    } else if (build_objects(site)) {
        if (!stay->built || stay->renote)
            site_observe(site);
        stay->built = true;
        stay->adopting = false;
        replace_spent_pod(site);
        if (site->call == NULL)
            site->setbacks /= 2;
    }
}
