/* A cluster's source of secrets (actors/connection/secrets.h): `secretRef`, and nothing else. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/actor/system.h"

/* `cluster` must outlive the system. */
struct actor_ref cluster_secrets_spawn(struct actor_system *system, struct kube_cluster *cluster);
