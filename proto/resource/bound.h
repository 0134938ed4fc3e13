/* The Connections that one runtime binds, as they are now. It owns what it points to. */
#pragma once

#include "proto/resource/connection.h"
#include "proto/resource/registry.h"
#include "proto/resource/runtime.h"

struct bound_connections {
    struct connections valid;
    struct buf revision;        /* Changes when one of them does. */
    struct berth_error problem; /* The first binding that opens nothing, if there is one. */
};

/* Adds one of the runtime's bindings. `object` is the Connection that it names; that and `registry`
 * are NULL if they do not exist. */
void bound_add(struct bound_connections *bound, const struct runtime_binding *binding,
               const struct tool_registry *registry, const struct object *object);
void bound_free(struct bound_connections *bound);
