/* One replica of the service of cluster mode: what `berth operator` runs. It is to Kubernetes what
 * actors/service/service.h is to one machine, and is used in the same way.
 *
 * Every replica serves the API. The one that holds the Lease runs the control plane too, and the
 * others pass their callers' requests to it. */
#pragma once

#include "actors/kube/cluster.h"
#include "actors/launcher/launcher.h"
#include "actors/service/sockets.h"
#include "proto/egress/settings.h"
#include "runtime/actor/system.h"
#include "runtime/io/tls.h"

enum {
    OPERATOR_LEASE_MS = 15 * 1000
};

/* What it points to must outlast the operator. */
struct operator_options {
    const char *state_dir, *program_dir; /* Absolute, and there already. */
    struct kube_cluster *cluster;
    const char *watch_namespace; /* NULL for all. */
    const char *content_root;    /* Absolute, and there already. */

    const struct endpoint *listen; /* A TCP address to serve too, or NULL. */
    const struct tls *tls;         /* For that address, or NULL. */
    const char *jwks;              /* As in mint_options. */

    const char *name;     /* Of this replica, for people. */
    struct endpoint link; /* Where others reach it while it leads. Port 0 is any. */
    int64_t lease_ms;     /* Whole seconds. */

    /* Ends in NULL. The first is the default. NULL means `kubernetes` alone. */
    const struct launcher *const *launchers;
    /* As in kubernetes_settings. Any may be NULL. */
    const char *agent_name, *proxy_image, *proxy_link;
    struct egress_settings egress;
};

struct replica;

/* Returns once it has read the cluster. Requests then wait until there is a leader. */
struct replica *operator_start(const struct operator_options *options, struct berth_error *err);
/* Lets its callers finish, hands the Lease on, and frees it. Sandboxes run on. NULL is fine. */
void operator_stop(struct replica *replica);

struct actor_system *operator_system(const struct replica *replica);
const struct service_sockets *operator_sockets(const struct replica *replica);
