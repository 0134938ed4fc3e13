/* What Kubernetes says of a claim's pods, in berth's terms.
 *
 * A `trouble` has no reason if there is none, NotReady if it may pass, and any other if the pod
 * can never start. Its message is printable. */
#pragma once

#include "runtime/base/json.h"

struct kube_health {
    bool ready, running;
    bool placed;  /* It has a node, which has not yet made its container. */
    bool down;    /* Its container has ended, and waits to be started again. */
    bool evicted; /* It will not be. */
    int64_t deaths;
    struct berth_error death; /* The latest, as SandboxExited. */
    const char *last_words;   /* The end of what it printed before that, or NULL. Borrowed. */
    struct berth_error trouble;
};

struct kube_health kube_pod_health(const json_t *pod);
void kube_health_free(struct kube_health *health);

/* Why a Deployment has no pod: a quota, Pod Security, a missing RuntimeClass. */
void kube_deployment_trouble(const json_t *deployment, struct berth_error *trouble);
/* Whether its own status says that its pod is ready. */
bool kube_deployment_is_ready(const json_t *deployment);
/* Why a node does not start a pod, which it tells in a list of Events alone. */
void kube_events_trouble(const json_t *events, struct berth_error *trouble);
