#include "proto/resource/bound.h"

#include <inttypes.h>

#include "proto/reasons.h"

static int check_role(const struct runtime_binding *binding, const struct tool_registry *registry,
                      struct berth_error *err)
{
    const struct registry_sandbox *sandbox =
        registry != NULL ? registry_find(registry, binding->sandbox) : NULL;
    if (sandbox == NULL)
        return berth_fail(err, BERTH_REASON_UNKNOWN_SANDBOX, "its registry declares no sandbox %s",
                          binding->sandbox);
    if (registry_connection_role(sandbox, binding->role) == NULL)
        return berth_fail(err, "UnknownRole",
                          "the sandbox %s has no role %s; add it to that sandbox's connections in "
                          "the registry %s",
                          binding->sandbox, binding->role, registry->object->name);
    return 0;
}

static int add_connection(struct bound_connections *bound, const char *name,
                          const struct object *object, struct berth_error *err)
{
    if (object == NULL)
        return berth_fail(err, "ConnectionNotFound", "the Connection %s does not exist", name);
    AUTO(connection_free) struct connection connection = {0};
    if (connection_decode(object, &connection, err) < 0)
        return berth_fail(err, "ConnectionInvalid", "the Connection %s: %s", name, err->message);
    buf_printf(&bound->revision, "%s/%" PRId64 " ", object->uid, object->generation);
    if (connections_find(&bound->valid, name) == NULL)
        connections_add(&bound->valid, &connection);
    return 0;
}

void bound_add(struct bound_connections *bound, const struct runtime_binding *binding,
               const struct tool_registry *registry, const struct object *object)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (check_role(binding, registry, &err) == 0)
        add_connection(bound, binding->connection, object, &err);
    if (err.reason != NULL && bound->problem.reason == NULL)
        berth_fail_copy(&bound->problem, &err);
}

void bound_free(struct bound_connections *bound)
{
    connections_free(&bound->valid);
    buf_free(&bound->revision);
    berth_error_clear(&bound->problem);
}
