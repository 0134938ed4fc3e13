/* The store of cluster mode: a Kubernetes API server, behind a cache that watches it.
 *
 * Reads come from the cache, which holds this store's own writes by the time that they are
 * answered, and others' soon after. The changes of one write are made in turn: a refusal leaves
 * those before it standing. StoreFailed is the API server's verdict; after any other refusal the
 * outcome is open. Writes of claims and of statuses wait for the cluster's fence.
 *
 * What others write is read as proto/kubeapi/stored.h says. A claim may lack its status, its owner
 * and the optional parts of its spec, and one that others delete stays until STORE_DELETE. What an
 * object owns does not go with it at once: actors/operator/custodian.h sees to that. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/actor/system.h"

/* It keeps to `namespace`, unless that is NULL. Both must outlive the system. */
struct actor_ref kubernetes_store_spawn(struct actor_system *system, struct kube_cluster *cluster,
                                        const char *namespace);

/* Has it list every kind again, as it does when it starts. */
extern const struct message_type kubernetes_store_refresh_type;
/* A request, acknowledged once those lists are in its cache, or refused with the reason why one
 * cannot be had. Until the first such answer, reads are incomplete. Only the latest is answered. */
extern const struct message_type kubernetes_store_await_type;
