/* An AgentRuntime, typed. It borrows from the object that it was decoded from. */
#pragma once

#include "proto/resource/object.h"

struct agent_runtime {
    const char *registry;
    const char *workspace;
    const char *service_account; /* Or NULL. */
    bool sandboxes_enabled;      /* It has `spec.sandbox`. Otherwise the rest are the defaults. */
    int64_t max_concurrent;
    int64_t max_per_session;
    int64_t idle_timeout_ms;
    const json_t *connections; /* Read by runtime_binding. */
    size_t connection_count;
};

/* One of `sandbox.connections`. */
struct runtime_binding {
    const char *sandbox, *role, *connection;
};

/* `object` has passed resource_admit. */
int runtime_decode(const struct object *object, struct agent_runtime *out, struct berth_error *err);
/* The name of an admitted one's Workspace. */
const char *runtime_workspace(const struct object *object);

/* Refuses as UnknownRuntime. */
int runtime_fail_unknown(const char *namespace, const char *name, struct berth_error *err);
struct runtime_binding runtime_binding(const struct agent_runtime *runtime, size_t index);
