#include "proto/resource/runtime.h"

#include "proto/duration.h"
#include "proto/reasons.h"

/* For a runtime that has lost its `sandbox`, whose remaining claims must still end. A test holds
 * these to the schema's defaults. */
enum {
    DEFAULT_MAX_CONCURRENT = 64,
    DEFAULT_MAX_PER_SESSION = 4,
    DEFAULT_IDLE_TIMEOUT_MS = 30 * 60 * 1000,
};

int runtime_decode(const struct object *object, struct agent_runtime *out, struct berth_error *err)
{
    const json_t *spec = object->spec;
    const json_t *sandbox = json_object_get(spec, "sandbox");
    *out = (struct agent_runtime){
        .registry = json_get_text(json_object_get(spec, "toolRegistryRef"), "name"),
        .workspace = json_get_text(json_object_get(spec, "workspaceRef"), "name"),
        .service_account = json_get_text(spec, "serviceAccountName"),
        .sandboxes_enabled = sandbox != NULL,
        .max_concurrent = json_get_int(sandbox, "maxConcurrent", DEFAULT_MAX_CONCURRENT),
        .max_per_session = json_get_int(sandbox, "maxPerSession", DEFAULT_MAX_PER_SESSION),
        .idle_timeout_ms = DEFAULT_IDLE_TIMEOUT_MS,
        .connections = json_object_get(sandbox, "connections"),
        .connection_count = json_array_size(json_object_get(sandbox, "connections")),
    };
    const char *idle_timeout = json_get_text(sandbox, "idleTimeout");
    if (sandbox != NULL && !duration_parse(idle_timeout, &out->idle_timeout_ms))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "runtime %s has no valid idleTimeout",
                          object->name);
    return 0;
}

const char *runtime_workspace(const struct object *object)
{
    return json_get_text(json_object_get(object->spec, "workspaceRef"), "name");
}

int runtime_fail_unknown(const char *namespace, const char *name, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_UNKNOWN_RUNTIME,
                      "there is no runtime \"%s\" in the namespace %s; see `berth get runtimes`",
                      name, namespace);
}

struct runtime_binding runtime_binding(const struct agent_runtime *runtime, size_t index)
{
    const json_t *json = json_array_get(runtime->connections, index);
    return (struct runtime_binding){json_get_text(json, "sandbox"), json_get_text(json, "role"),
                                    json_get_text(json_object_get(json, "connectionRef"), "name")};
}
