/* A claim's Services and NetworkPolicies: who may reach whom. */
#pragma once

#include "proto/kube/meta.h"
#include "proto/resource/class.h"

enum {
    KUBE_PROXY_PORT = 3128
};

json_t *kube_service(const struct kube_owner *owner, const char *component,
                     const struct class_port *ports, size_t port_count);

struct kube_sandbox_network {
    const struct sandbox_class *class;
    /* The labels of the pods that may call in. Without a runtime, none may. */
    const char *agent_name, *runtime;
    const json_t *services; /* An array of rules from kube_service_rule, or NULL. */
    bool proxied;
};

json_t *kube_sandbox_policy(const struct kube_owner *owner,
                            const struct kube_sandbox_network *network);
/* Admits its own sandbox alone. Where it may go is for the proxy itself to decide, by name. */
json_t *kube_proxy_policy(const struct kube_owner *owner);

/* The egress rule that opens the pods behind a Service on its target ports. NULL if it lacks a
 * selector or ports, without which a rule would open everything. */
json_t *kube_service_rule(const json_t *service);
