#include "proto/resource/registry.h"

#include <stdlib.h>

#include "runtime/base/text.h"

static void decode_handler(const json_t *json, struct registry_handler *handler)
{
    const json_t *config = json_object_get(json, "mcpConfig");
    const json_t *filter = json_object_get(config, "toolFilter");
    handler->name = json_get_text(json, "name");
    handler->port = json_get_text(json, "port");
    handler->sse = text_equal(json_get_text(config, "transport"), "sse");
    json_get_strlist(filter, "allowlist", &handler->allowlist);
    json_get_strlist(filter, "blocklist", &handler->blocklist);
}

static void decode_connection_roles(const json_t *list, struct registry_sandbox *sandbox)
{
    size_t count = sandbox->connection_role_count = json_array_size(list);
    sandbox->connection_roles = mem_array(count, sizeof *sandbox->connection_roles);
    for (size_t i = 0; i < count; i++) {
        const json_t *json = json_array_get(list, i);
        sandbox->connection_roles[i] = (struct connection_role){
            .name = json_get_text(json, "role"),
            .session_path = json_get_text(json_object_get(json, "session"), "path"),
        };
    }
}

static void decode_mount_roles(const json_t *list, struct registry_sandbox *sandbox)
{
    sandbox->mount_role_count = json_array_size(list);
    sandbox->mount_roles = mem_array(sandbox->mount_role_count, sizeof *sandbox->mount_roles);
    for (size_t i = 0; i < sandbox->mount_role_count; i++) {
        const json_t *json = json_array_get(list, i);
        sandbox->mount_roles[i] = (struct mount_role){
            .name = json_get_text(json, "name"),
            .path = json_get_text(json, "path"),
            .least = workspace_role_by_name(json_get_text(json, "minRole")),
        };
    }
}

static bool decode_sandbox(const json_t *json, struct registry_sandbox *sandbox)
{
    const json_t *class = json_object_get(json, "class");
    sandbox->name = json_get_text(json, "name");
    sandbox->class_name = json_get_text(class, "name");
    sandbox->target_path = json_get_text(json, "targetPath");
    sandbox->eager = text_equal(json_get_text(json, "allocation"), "eager");
    sandbox->session_workspace = text_equal(json_get_text(json, "workspace"), "session");
    sandbox->max_instances = json_get_int(json, "maxInstances", 0);
    decode_mount_roles(json_object_get(json, "mountRoles"), sandbox);
    decode_connection_roles(json_object_get(json, "connections"), sandbox);

    const json_t *handlers = json_object_get(json, "handlers");
    sandbox->handler_count = json_array_size(handlers);
    sandbox->handlers = mem_array(sandbox->handler_count, sizeof *sandbox->handlers);
    for (size_t i = 0; i < sandbox->handler_count; i++)
        decode_handler(json_array_get(handlers, i), &sandbox->handlers[i]);
    return kind_by_name(json_get_text(class, "kind"), &sandbox->class_kind);
}

const struct tool_registry *registry_decode(const struct object *object, struct berth_error *err)
{
    const json_t *sandboxes = json_object_get(object->spec, "sandboxes");
    struct tool_registry *registry = mem_zalloc(sizeof *registry);
    AUTO(registry_drop) const struct tool_registry *held = registry;
    registry->object = object_hold(object);
    registry->sandbox_count = json_array_size(sandboxes);
    registry->sandboxes = mem_array(registry->sandbox_count, sizeof *registry->sandboxes);
    for (size_t i = 0; i < registry->sandbox_count; i++) {
        if (!decode_sandbox(json_array_get(sandboxes, i), &registry->sandboxes[i])) {
            berth_fail(err, BERTH_REASON_BAD_REQUEST, "registry %s names an unknown kind of class",
                       object->name);
            return NULL;
        }
    }
    return mem_take(&held);
}

const struct tool_registry *registry_hold(const struct tool_registry *registry)
{
    if (registry != NULL)
        refs_hold(&registry->refs);
    return registry;
}

static void sandbox_free(struct registry_sandbox *sandbox)
{
    for (size_t i = 0; i < sandbox->handler_count; i++) {
        strlist_free(&sandbox->handlers[i].allowlist);
        strlist_free(&sandbox->handlers[i].blocklist);
    }
    free(sandbox->handlers);
    free(sandbox->mount_roles);
    free(sandbox->connection_roles);
}

void registry_drop(const struct tool_registry **registry)
{
    struct tool_registry *held = mem_take(registry);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    for (size_t i = 0; i < held->sandbox_count; i++)
        sandbox_free(&held->sandboxes[i]);
    free(held->sandboxes);
    object_drop(&held->object);
    free(held);
}

const struct registry_sandbox *registry_find(const struct tool_registry *registry, const char *name)
{
    for (size_t i = 0; i < registry->sandbox_count; i++) {
        if (text_equal(registry->sandboxes[i].name, name))
            return &registry->sandboxes[i];
    }
    return NULL;
}

const struct connection_role *registry_connection_role(const struct registry_sandbox *sandbox,
                                                       const char *name)
{
    for (size_t i = 0; i < sandbox->connection_role_count; i++) {
        if (text_equal(sandbox->connection_roles[i].name, name))
            return &sandbox->connection_roles[i];
    }
    return NULL;
}
