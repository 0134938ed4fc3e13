/* A sandbox's Deployment.
 *
 * Whatever the image, its first process is berth-codegen, which the operator keeps on the content
 * volume along with a lock file for each claim. So a pod that is given any other storage finds
 * neither, and runs nothing. */
#pragma once

#include "proto/kube/workload.h"
#include "proto/resource/class.h"

/* In the pod. */
#define KUBE_OWN_DIRECTORY "/.berth"
#define KUBE_FIRST_PROCESS KUBE_OWN_DIRECTORY "/bin/berth-codegen"
#define KUBE_LOCK KUBE_OWN_DIRECTORY "/lock"
#define KUBE_TRUST KUBE_OWN_DIRECTORY "/trust.pem"

struct kube_sandbox {
    struct kube_owner owner;
    const struct sandbox_class *class;
    struct kube_user user;
    const char *architecture; /* That berth-codegen was built for, as Kubernetes spells it. */

    const char *volume; /* The PersistentVolumeClaim; and paths in it: */
    const char *directory, *tools, *lock;
    uint64_t inode; /* That `directory` must have, or 0. */

    const struct strlist *env; /* More NAME=VALUE, after the class's. May be NULL. */
    const char *proxy;         /* IP:PORT, or NULL if it has none. */
    const char *authority;     /* With a proxy: the certificate of its CA... */
    const char *trust;         /* ...and the path in `volume` of all that the sandbox trusts. */
};

json_t *kube_sandbox_deployment(const struct kube_sandbox *sandbox);

/* The port of the channel, which is none of the class's. */
uint16_t kube_channel_port(const struct sandbox_class *class);

/* Refuses a class that no pod can honour as ClassRefused. */
int kube_check_class(const struct sandbox_class *class, struct berth_error *err);
