/* The actor that knows a pod's ServiceAccount by its token. It answers the `account_review` of
 * actors/api/accounts.h from Kubernetes' TokenReview, whose verdicts it keeps for a few seconds. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/actor/system.h"

/* A token may be for the API server, or for this audience alone. */
#define REVIEWER_AUDIENCE "berth"

struct actor_ref reviewer_spawn(struct actor_system *system, struct kube_cluster *cluster);
