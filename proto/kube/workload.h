/* What a claim's two Deployments share: one pod that passes the `restricted` standard, and has no
 * credential for the API server. */
#pragma once

#include <sys/types.h>

#include "proto/kube/meta.h"

enum {
    KUBE_SHAPE_DIGITS = 16
};

struct kube_user {
    uid_t uid; /* Neither is 0. */
    gid_t gid;
};

/* A container that is ready while `probe_port` takes connections. */
json_t *kube_container(const char *name, const char *image, bool read_only_root,
                       uint16_t probe_port);
/* Each takes its JSON. */
json_t *kube_pod_spec(struct kube_user user, json_t *container, json_t *volumes);
/* `shape` is what a running pod must agree with to be kept: see kube_is_intact. */
json_t *kube_deployment(const struct kube_owner *owner, const char *component, json_t *pod_spec,
                        const char *shape);

/* Text for a container's command or environment, in which Kubernetes expands no $(NAME). */
json_t *kube_literal(const char *text);
