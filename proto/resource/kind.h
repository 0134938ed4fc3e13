/* The kinds of resource. */
#pragma once

#include <stdbool.h>

#define BERTH_API_VERSION "berth.dev/v1alpha1"
#define BERTH_DEFAULT_NAME "default"

enum kind {
    KIND_CLASS,
    KIND_CLUSTER_CLASS,
    KIND_REGISTRY,
    KIND_RUNTIME,
    KIND_WORKSPACE,
    KIND_POLICY,
    KIND_CLAIM,
    KIND_CONNECTION,
    KIND_HOST,
    /* The rest are the service's own: they have no schema, and no route lists or applies them. */
    KIND_VISIBLE_COUNT,
    KIND_TOKEN = KIND_VISIBLE_COUNT, /* A bearer token's digest. */
    KIND_SECRET, /* What all of a service's replicas must know, such as a key. */
    KIND_COUNT,
};

struct kind_info {
    const char *name;   /* SandboxClass */
    const char *plural; /* sandboxclasses */
    const char *short_name, *short_plural;
    bool namespaced;
    bool written_by_berth; /* Users do not apply it. */
};

const struct kind_info *kind_info(enum kind kind);
/* Finds a kind by its exact name. */
bool kind_by_name(const char *name, enum kind *out);
/* Finds a kind that users can see, by any of its names in any letter case. */
bool kind_by_alias(const char *alias, enum kind *out);
