/* Which Connections a claim has: those that its runtime binds to its sandbox's roles. */
#pragma once

#include "proto/resource/registry.h"
#include "proto/resource/runtime.h"

struct connection_grant {
    char *role;
    char *connection; /* connectionRef.name */
};

/* It owns its strings. The zero value is none. */
struct connection_grants {
    struct connection_grant *items;
    size_t count;
};

/* What a new claim of that sandbox is granted. `sandbox` may be NULL. */
struct connection_grants grants_of(const struct agent_runtime *runtime,
                                   const struct registry_sandbox *sandbox);
bool grants_have(const struct connection_grants *grants, const struct connection_grant *grant);
void grants_free(struct connection_grants *grants);

json_t *grants_encode(const struct connection_grants *grants);
void grants_decode(const json_t *array, struct connection_grants *out);
