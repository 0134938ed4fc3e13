/* Warm sandboxes' names, and their figures in a class's status.
 *
 * A name is warm-POOL-NUMBER, in hexadecimal. No claim or lineage has one. */
#pragma once

#include "proto/resource/object.h"

/* The caller frees each string. */
char *warm_name(const struct object *class, uint64_t number);
/* Relative to the content root. */
char *warm_directory(const char *workspace, const char *namespace, const char *name);

bool warm_is_name(const char *text); /* NULL is not. */
/* Whether `other` is a warm sandbox's name too, and of a class of the same name and namespace. */
bool warm_same_pool(const char *name, const char *other);
uint64_t warm_number(const char *name_or_directory);

/* The sandbox that a claim's status records, or NULL. A cluster whose CRDs are older than warm
 * pools drops `sandbox`, and then `directory` tells. */
const char *warm_adopted(const json_t *status);

struct warm_figures {
    uint64_t ready, starting;
    uint64_t adopted, missed; /* Claims, since the service or the leader began. */
};

json_t *warm_figures_encode(const struct warm_figures *figures);
struct warm_figures warm_figures_decode(const json_t *json); /* `json` may be NULL. */
