#include "actors/operator/operator.h"

#include <stdlib.h>
#include <unistd.h>

#include "actors/api/api.h"
#include "actors/api/drain.h"
#include "actors/audit/log.h"
#include "actors/content/content.h"
#include "actors/kube/client.h"
#include "actors/launcher/kubernetes/kubernetes.h"
#include "actors/operator/proof.h"
#include "actors/operator/reviewer.h"
#include "actors/operator/secrets.h"
#include "actors/operator/succession.h"
#include "actors/reconciler/reconciler.h"
#include "actors/service/files.h"
#include "actors/service/lock.h"
#include "actors/service/pass.h"
#include "actors/service/uplink.h"
#include "actors/store/kubernetes.h"
#include "proto/digest.h"
#include "proto/reasons.h"
#include "runtime/actor/debug.h"
#include "runtime/base/fd.h"

enum {
    READ_TIMEOUT_MS = 5 * 60 * 1000,
    IDENTITY_DIGITS = 12,
};

struct replica {
    int locks[ROLE_COUNT];
    struct service_sockets sockets;
    char *identity;
    struct link_keys keys;
    struct kubernetes_settings settings;
    json_t *no_built_ins;
    struct actor_system *system;
    struct actor_ref audit, api;
    struct succession *succession;
};

/* One process at a time holds a state directory, so its successor there may take its name, and
 * with that its Lease, at once. */
static int take_state_dir(struct replica *replica, const struct operator_options *options,
                          struct berth_error *err)
{
    const char *state_dir = options->state_dir;
    AUTO(mem_free) char *store = mem_format("%s/" SERVICE_STORE, state_dir);
    if (access(store, F_OK) == 0)
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "%s is the state of `berth serve`; set BERTH_STATE to another directory",
                          state_dir);
    AUTO(fd_close) int gate = service_gate_enter(state_dir, err);
    if (gate < 0)
        return -1;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if ((replica->locks[role] = service_lock_take(state_dir, role, err)) < 0)
            return -1;
    AUTO(mem_free) char *secret = pass_state_secret(state_dir, err);
    if (secret == NULL)
        return -1;
    AUTO(mem_free)
    char *mark = digest_hex((const char *[]){secret, state_dir}, 2, IDENTITY_DIGITS);
    replica->identity = mem_format("%s_%s", options->name, mark);
    return service_sockets_open(&replica->sockets, state_dir, ROLES_ALL, options->listen,
                                options->tls != NULL, err);
}

/* A watch would keep trying for long, and say nothing meanwhile. */
static int check_reach(struct kube_cluster *cluster, struct berth_error *err)
{
    const struct kube_request request = {
        .path = {"coordination.k8s.io/v1", "leases", .namespace = kube_cluster_namespace(cluster)},
        .query = "limit=1"};
    return kube_fetch(cluster, &request, NULL, err);
}

/* What the control plane is made from, whenever this replica leads. */
static struct plane plane_of(struct replica *replica, const struct operator_options *options,
                             struct actor_ref store)
{
    static const struct launcher *const launchers[] = {&kubernetes_launcher, NULL};
    char *const *keys = replica->keys.texts;
    replica->settings = (struct kubernetes_settings){
        .cluster = options->cluster,
        .namespace = options->watch_namespace,
        .content_root = options->content_root,
        .agent_name = options->agent_name,
        .proxies = {.image = options->proxy_image,
                    .link = options->proxy_link,
                    .server_name = LINK_KEYS_SERVER_NAME,
                    .ca = keys[LINK_KEY_CA],
                    .certificate = keys[LINK_KEY_PEER_CERT],
                    .key = keys[LINK_KEY_PEER_KEY],
                    .secret = keys[LINK_KEY_SECRET]},
    };
    return (struct plane){
        .store = store,
        .content = content_spawn(replica->system, options->content_root),
        .audit = replica->audit,
        .launchers = options->launchers != NULL ? options->launchers : launchers,
        .env = {options->state_dir, options->program_dir, .context = &replica->settings},
        .secrets = cluster_secrets_spawn(replica->system, options->cluster),
        .egress = options->egress,
        .shared_store = true,
        .built_ins = replica->no_built_ins,
    };
}

static void start_api(struct replica *replica, const struct operator_options *options,
                      struct actor_ref store, struct actor_ref uplink)
{
    const struct api_options api = {
        .store = store,
        .reconciler = uplink_address(replica->system, uplink, RECONCILER_KIND, "main"),
        .audit = replica->audit,
        .uplink = uplink,
        .reviewer = reviewer_spawn(replica->system, options->cluster),
        .jwks = options->jwks,
        .content_root = options->content_root,
        .unix_fd = fd_take(&replica->sockets.api_fd),
        .tcp_fd = fd_take(&replica->sockets.tcp_fd),
        .tls = options->tls,
    };
    replica->api = api_spawn(replica->system, &api);
}

static int start_actors(struct replica *replica, const struct operator_options *options,
                        struct berth_error *err)
{
    struct actor_system *system = actor_system_new(&(struct actor_system_options){0}, err);
    if (system == NULL)
        return -1;
    replica->system = system;
    debug_spawn(system, fd_take(&replica->sockets.debug_fd), options->name);
    replica->audit = audit_spawn(system, &(struct audit_options){.path = NULL});
    struct actor_ref store =
        kubernetes_store_spawn(system, options->cluster, options->watch_namespace);
    if (actor_system_call(system, store, message_new(&kubernetes_store_await_type), READ_TIMEOUT_MS,
                          NULL, err) < 0 ||
        link_keys_fetch(system, store, options->state_dir, &replica->keys, err) < 0)
        return -1;

    struct succession_options succession = {
        .system = system,
        .cluster = options->cluster,
        .identity = replica->identity,
        .lease_ms = options->lease_ms,
        .plane = plane_of(replica, options, store),
        .uplink =
            uplink_spawn(system, &(struct uplink_options){ROLE_API, .process = options->name}),
        .keys = &replica->keys,
        .link = options->link,
    };
    if (proof_start(system, options->cluster, &succession.plane.provenance, err) < 0)
        return -1;
    start_api(replica, options, store, succession.uplink);
    replica->succession = succession_start(&succession, err);
    return replica->succession != NULL ? 0 : -1;
}

struct replica *operator_start(const struct operator_options *options, struct berth_error *err)
{
    struct replica *replica = mem_zalloc(sizeof *replica);
    *replica = (struct replica){.sockets = SERVICE_SOCKETS_NONE, .no_built_ins = json_array()};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        replica->locks[role] = -1;
    if (check_reach(options->cluster, err) < 0 || take_state_dir(replica, options, err) < 0 ||
        start_actors(replica, options, err) < 0) {
        operator_stop(replica);
        return NULL;
    }
    return replica;
}

void operator_stop(struct replica *replica)
{
    if (replica == NULL)
        return;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        service_lock_mark_ending(replica->locks[role]);
    service_sockets_remove(&replica->sockets);
    if (replica->api.id != 0)
        actor_system_call(replica->system, replica->api, message_new(&api_drain_type),
                          2 * (int64_t)API_DRAIN_MS, NULL, NULL);
    succession_stop(replica->succession);
    audit_flush(replica->system, replica->audit);
    actor_system_free(replica->system);

    service_sockets_close(&replica->sockets);
    link_keys_free(&replica->keys);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        fd_close(&replica->locks[role]);
    json_decref(replica->no_built_ins);
    free(replica->identity);
    free(replica);
}

struct actor_system *operator_system(const struct replica *replica)
{
    return replica->system;
}

const struct service_sockets *operator_sockets(const struct replica *replica)
{
    return &replica->sockets;
}
