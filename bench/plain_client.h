/* The floor for an operator: a client that makes a claim's writes, and does nothing else. */
#pragma once

#include "actors/kube/cluster.h"

/* Takes `count` claims from birth to deletion, CROWD_SIZE at a time, and returns how many that made
 * a second. `model` is a Bound claim as the operator stored it. */
double plain_client_churn(struct kube_cluster *cluster, const json_t *model, size_t count);
