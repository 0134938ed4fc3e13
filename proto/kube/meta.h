/* What all the objects that berth builds for a claim share: names, labels and their owner.
 *
 * Each builder in this folder returns a new reference. */
#pragma once

#include "proto/kubeapi/answer.h"

#define KUBE_LABEL_COMPONENT "app.kubernetes.io/component"
#define KUBE_LABEL_CLAIM "berth.dev/claim"
#define KUBE_LABEL_CLAIM_UID "berth.dev/claim-uid"
#define KUBE_LABEL_LINEAGE "berth.dev/lineage"
/* On what began as a warm sandbox: its name; and on all of that but its pod, how it stands. */
#define KUBE_LABEL_SANDBOX "berth.dev/sandbox"
#define KUBE_LABEL_WARM "berth.dev/warm"
#define KUBE_WARM_WAITING "waiting"
#define KUBE_WARM_ADOPTED "adopted"

/* Selects them all. */
#define KUBE_CLAIMS_OBJECTS KUBE_MANAGED_BY_LABEL "=berth," KUBE_LABEL_LINEAGE

#define KUBE_SANDBOX "sandbox"
#define KUBE_PROXY "proxy"

/* The claim that they are for. A warm sandbox's lineage is its name, which its objects keep when
 * it is adopted; until then they are its class's. */
struct kube_owner {
    const char *namespace, *name, *uid, *lineage;
    const char *class_kind; /* NULL for a claim. */
};

/* Each takes KUBE_SANDBOX or KUBE_PROXY. */
char *kube_name(const struct kube_owner *owner, const char *component); /* The caller frees it. */
/* Those of its pods, which never change. */
json_t *kube_labels(const struct kube_owner *owner, const char *component);
/* The labels that tell its pods from all others, an earlier claim's of that name included. */
json_t *kube_selector(const struct kube_owner *owner, const char *component);
/* {apiVersion, kind, metadata, spec}. Takes `spec`, which may be NULL. */
json_t *kube_object(const char *api_version, const char *kind, const struct kube_owner *owner,
                    const char *component, json_t *spec);

/* Reading any object. Each gives NULL for what is absent. */
const json_t *kube_at(const json_t *object, const char *part, const char *key);
const char *kube_label(const json_t *object, const char *label);
const char *kube_annotation(const json_t *object, const char *annotation);
/* The entry of that type in its status.conditions. */
const json_t *kube_condition(const json_t *object, const char *type);

/* IP:PORT, with brackets where they are needed. The caller frees it. */
char *kube_address(const char *ip, unsigned port);
