/* How Kubernetes keeps berth's objects: a visible kind as its custom resource, and each of the
 * service's own kinds in a Secret. */
#pragma once

#include "proto/resource/object.h"

/* Keeps a deleted claim until its sandbox has ended and its work is synced back. */
#define STORED_FINALIZER "berth.dev/sandbox"
#define STORED_KIND_LABEL "berth.dev/kind"

bool stored_as_secret(enum kind kind);
/* What Kubernetes calls the object of that name. The caller frees it. */
char *stored_name(enum kind kind, const char *name);

/* What to send for a resource, as a new reference. A new claim gets its finalizer. */
json_t *stored_encode(enum kind kind, const json_t *resource);

/* What berth makes of an object that anybody may have written. `earlier`, which may be NULL, is
 * what it made of the version before. Returns NULL with no error for one that is as good as
 * deleted, and with an error for one that `berth apply` would refuse. A policy is never refused,
 * since to ignore a bad one would allow what it selects. */
const struct object *stored_decode(enum kind kind, const json_t *json, const struct object *earlier,
                                   struct berth_error *err);

bool stored_has_finalizer(const json_t *json);
/* A merge patch that adds or removes berth's finalizer, unless the object has changed. */
json_t *stored_finalizer_patch(const json_t *json, bool wanted);
