/* A replica's part in the election: a thread that starts the control plane when the replica wins
 * the Lease, stops it when it loses it, and meanwhile points the API at whichever other leads. */
#pragma once

#include "actors/kube/cluster.h"
#include "actors/operator/keys.h"
#include "actors/reconciler/plane.h"
#include "runtime/base/endpoint.h"

/* Copied. What it points to must outlive the system. */
struct succession_options {
    struct actor_system *system;
    struct kube_cluster *cluster;
    const char *identity;
    int64_t lease_ms;
    struct plane plane;
    struct actor_ref uplink;
    const struct link_keys *keys;
    struct endpoint link; /* Where to listen while it leads. Port 0 is any. */
};

struct succession;

struct succession *succession_start(const struct succession_options *options,
                                    struct berth_error *err);
/* Stops the control plane, gives the Lease up, and frees it. Blocks. NULL is fine. */
void succession_stop(struct succession *succession);
