#include "proto/resource/grants.h"

#include <stdlib.h>

#include "runtime/base/text.h"

static void add(struct connection_grants *grants, const char *role, const char *connection)
{
    grants->items = mem_resize(grants->items, grants->count + 1, sizeof *grants->items);
    grants->items[grants->count++] =
        (struct connection_grant){mem_strdup(role), mem_strdup(connection)};
}

struct connection_grants grants_of(const struct agent_runtime *runtime,
                                   const struct registry_sandbox *sandbox)
{
    struct connection_grants grants = {0};
    for (size_t i = 0; sandbox != NULL && i < runtime->connection_count; i++) {
        struct runtime_binding binding = runtime_binding(runtime, i);
        if (text_equal(binding.sandbox, sandbox->name) &&
            registry_connection_role(sandbox, binding.role) != NULL)
            add(&grants, binding.role, binding.connection);
    }
    return grants;
}

bool grants_have(const struct connection_grants *grants, const struct connection_grant *grant)
{
    for (size_t i = 0; i < grants->count; i++)
        if (text_equal(grants->items[i].role, grant->role) &&
            text_equal(grants->items[i].connection, grant->connection))
            return true;
    return false;
}

void grants_free(struct connection_grants *grants)
{
    for (size_t i = 0; i < grants->count; i++) {
        free(grants->items[i].role);
        free(grants->items[i].connection);
    }
    mem_free(&grants->items);
    grants->count = 0;
}

json_t *grants_encode(const struct connection_grants *grants)
{
    json_t *array = json_array();
    for (size_t i = 0; i < grants->count; i++)
        json_array_append_new(array,
                              json_pack("{s:s, s:{s:s}}", "role", grants->items[i].role,
                                        "connectionRef", "name", grants->items[i].connection));
    return array;
}

void grants_decode(const json_t *array, struct connection_grants *out)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        const char *role = json_get_text(item, "role");
        const char *name = json_get_text(json_object_get(item, "connectionRef"), "name");
        if (role != NULL && name != NULL)
            add(out, role, name);
    }
}
