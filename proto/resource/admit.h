/* The gate for resources that users write: the schemas in crds/, and the rules between fields. */
#pragma once

#include "proto/resource/object.h"

/* Checks `resource`, fills in its defaults and its namespace, and drops what a server writes
 * (status, uid and the like), so that what `get` printed can be applied again.
 *
 * A refusal is BadRequest. Its message names the field, and the nearest valid name for one that
 * is unknown; *pointer, if it is asked for, is then that field's JSON Pointer, for the caller to
 * free. */
int resource_admit(json_t *resource, char **pointer, struct berth_error *err);
/* The same for each item of an array, reading each schema once. The pointer then begins with the
 * index of the item that was refused. */
int resource_admit_all(json_t *resources, char **pointer, struct berth_error *err);

/* A new array of the resources that exist until they are replaced, already admitted. */
json_t *resource_built_ins(void);
/* Whether `stored` is an earlier release's form of that built-in, which no user has changed. */
bool resource_is_outdated(const struct object *stored, const json_t *built_in);
