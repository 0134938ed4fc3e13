/* The leader's actor for what only a cluster does to claims: others write and delete them, and
 * they outlast their runtimes. It hands each such claim to its agent, or ends it. It also deletes
 * the tokens of runtimes that are gone, and reports claims' changes as Events. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/actor/system.h"

/* Comes after the control plane has settled. Both pointers must outlive the system. */
struct actor_ref custodian_spawn(struct actor_system *system, struct kube_cluster *cluster,
                                 struct actor_ref store, const char *identity);
