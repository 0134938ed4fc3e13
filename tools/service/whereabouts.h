/* Where a replica of the operator is, and keeps things: from its flags, or else from whether it is
 * in a pod. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/base/endpoint.h"
#include "tools/berth/command.h"

struct whereabouts {
    char *name;
    char *state_dir, *content_root; /* Absolute, and there. */
    bool transient; /* The state directory was made for this run, and goes with it. */
    struct endpoint link;
    char *proxy_link; /* HOST:PORT; NULL if proxy pods cannot know it. */
};

/* Fills zeroed whereabouts, which the caller frees whether or not this succeeds. */
int whereabouts_find(const struct args *args, const struct kube_cluster *cluster,
                     struct whereabouts *out, struct berth_error *err);
void whereabouts_free(struct whereabouts *whereabouts);
