/* One version of a resource, in the shape that Kubernetes gives it. It is immutable and shared:
 * nobody changes its JSON or takes a reference to a part of it, though anybody may copy it. */
#pragma once

#include "proto/resource/kind.h"
#include "runtime/base/json.h"
#include "runtime/base/refs.h"

struct object {
    struct refs refs;
    enum kind kind;
    const char *namespace; /* "" for a kind that has none. */
    const char *name;
    const char *uid;
    const char *version; /* resourceVersion: changes with every write. */
    int64_t generation;  /* Changes with the spec. */
    const json_t *json;
    const json_t *spec, *status; /* NULL if absent. */
};

/* Takes `json`, which nothing else may refer to. NULL unless it has a known kind and a name. */
const struct object *object_new(json_t *json, struct berth_error *err);
const struct object *object_hold(const struct object *object); /* NULL stays NULL. */
void object_drop(const struct object **object);                /* Leaves NULL. */

/* A new {apiVersion, kind, metadata: {name, namespace}}, for the caller to fill in. */
json_t *object_skeleton(enum kind kind, const char *namespace, const char *name);
/* Makes the resource `json` one that is deleted along with its owner. */
void object_set_owner(json_t *json, const struct object *owner);
const char *object_owner_uid(const json_t *json); /* NULL if none of ours owns it. */

/* Its creationTimestamp, or 0. */
int64_t object_created_ms(const struct object *object);

/* Whether two versions are of one object and one spec. False if either is NULL. */
bool object_same_spec(const struct object *a, const struct object *b);
/* NAMESPACE/NAME, or NAME where the namespace is "": what its actor is called. The caller frees it.
 */
char *object_path(const char *namespace, const char *name);
