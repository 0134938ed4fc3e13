/* Setting up in a cluster. Each call blocks, and a refusal ends the run. */
#pragma once

#include "actors/kube/client.h"
#include "bench/bench.h"

struct kube_cluster *cluster_open(const struct bench *bench);
/* Takes `body`, which may be NULL, and returns a new reference to the answer. */
json_t *cluster_call(struct kube_cluster *cluster, enum kube_verb verb, struct kube_path path,
                     json_t *body);

/* A new one with a runtime and a registry, whose class `codegen` has that spec, in YAML. */
char *namespace_make(struct kube_cluster *cluster, const char *class_spec);
void namespace_remove(struct kube_cluster *cluster, char *name); /* Frees `name`. */
