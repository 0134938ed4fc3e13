/* What was written to a claim, as the API server remembers it. */
#pragma once

#include "actors/kube/client.h"

/* How many writes since that resourceVersion it took to make the claim `name` Bound. */
size_t history_until_bound(struct kube_cluster *cluster, struct kube_path claims, const char *name,
                           const char *since);
