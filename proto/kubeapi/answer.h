/* What a Kubernetes API server sends: objects, refusals and the events of a watch. */
#pragma once

#include "runtime/base/json.h"

/* What all that berth writes is labelled with. */
#define KUBE_MANAGED_BY_LABEL "app.kubernetes.io/managed-by"
#define KUBE_MANAGER "berth"

/* As json_parse, but no one object can spoil a list that holds it: U+0000 becomes U+FFFD, what
 * nests past the limit becomes null, and an integer that is too large becomes a real. Drops the
 * object's managedFields. */
json_t *kube_parse(const char *bytes, size_t length, struct berth_error *err);
void kube_drop_managed_fields(json_t *object);

/* A text in an object's metadata, or NULL. */
const char *kube_meta(const json_t *object, const char *key);
/* It has been deleted, and only finalizers or a grace period keep it. */
bool kube_is_ending(const json_t *object);
/* Its resourceVersion, which rises with every write to its resource; or 0. */
uint64_t kube_version(const json_t *object);

/* Fails with the reason that actors/kube/client.h gives for an HTTP status, and the message of
 * `body`, a Status or NULL. */
int kube_refusal(int status, const json_t *body, struct berth_error *err);

enum kube_event_type {
    KUBE_EVENT_PUT, /* Added or modified. */
    KUBE_EVENT_DELETED,
    KUBE_EVENT_BOOKMARK, /* Its object has a resourceVersion and no more. */
    KUBE_EVENT_ERROR,    /* Its object is a Status. */
};

/* Reads one line of a watch. Returns a new reference to the event's object, or NULL. */
json_t *kube_event_parse(const char *line, size_t length, enum kube_event_type *type,
                         struct berth_error *err);
