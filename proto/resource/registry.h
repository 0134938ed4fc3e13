/* A ToolRegistry, typed. Immutable and shared. Strings are borrowed from `object`. */
#pragma once

#include "proto/delegation/person.h"
#include "proto/resource/object.h"

struct registry_handler {
    const char *name;
    const char *port; /* The name of a port of the class. */
    bool sse;         /* HTTP+SSE, in place of Streamable HTTP. */
    struct strlist allowlist, blocklist;
};

struct mount_role {
    const char *name;
    const char *path;          /* With parameters in braces. */
    enum workspace_role least; /* minRole */
};

struct connection_role {
    const char *name;
    const char
        *session_path; /* Where the sandbox wants its Connection's browserSession, or NULL. */
};

struct registry_sandbox {
    const char *name;
    const char *class_name;
    enum kind class_kind;
    const char *target_path;
    bool eager;
    bool session_workspace;
    int64_t max_instances;
    struct registry_handler *handlers;
    size_t handler_count;
    struct mount_role *mount_roles;
    size_t mount_role_count;
    struct connection_role *connection_roles;
    size_t connection_role_count;
};

struct tool_registry {
    struct refs refs;
    const struct object *object;
    struct registry_sandbox *sandboxes;
    size_t sandbox_count;
};

/* `object` has passed resource_admit. Holds a reference to it. */
const struct tool_registry *registry_decode(const struct object *object, struct berth_error *err);
const struct tool_registry *registry_hold(const struct tool_registry *registry);
void registry_drop(const struct tool_registry **registry);

const struct registry_sandbox *registry_find(const struct tool_registry *registry,
                                             const char *name);
const struct connection_role *registry_connection_role(const struct registry_sandbox *sandbox,
                                                       const char *name);
