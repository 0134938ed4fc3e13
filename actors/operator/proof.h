/* Keeps watch on the admission policy, and answers from it whether berth wrote a claim. */
#pragma once

#include "actors/kube/cluster.h"
#include "actors/reconciler/plane.h"
#include "runtime/actor/system.h"

/* Starts its actor, and blocks until that has read the policies or been refused them. `out` is
 * good until the system begins to stop. `cluster` must outlive that. */
int proof_start(struct actor_system *system, struct kube_cluster *cluster, struct provenance *out,
                struct berth_error *err);
