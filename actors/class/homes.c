/* Which namespaces and Workspaces a class's pool is kept in. */
#include <stdlib.h>

#include "actors/class/internal.h"

struct pool_home home_in(const char *namespace, const struct object *workspace)
{
    return (struct pool_home){(char *)namespace, (char *)workspace->name,
                              (char *)json_get_text(workspace->spec, "contentClaimName")};
}

static void add(struct pool_homes *homes, struct pool_home home)
{
    for (size_t i = 0; i < homes->count; i++)
        if (pool_home_equal(&homes->items[i], &home))
            return;
    homes->items = mem_resize(homes->items, homes->count + 1, sizeof *homes->items);
    homes->items[homes->count++] = pool_home_copy(&home);
}

static bool could_adopt(const struct agent_config *config, const struct catalog_entry *entry)
{
    AUTO(grants_free) struct connection_grants grants = grants_of(&config->runtime, entry->sandbox);
    return entry->problem.reason == NULL && grants.count == 0;
}

/* A class that no runtime uses yet is kept where one most likely will. A cluster has no such
 * namespace for a ClusterSandboxClass. */
struct pool_homes homes_of(const struct sandbox_class *class, const struct class_users *users,
                           const struct plane *plane)
{
    struct pool_homes homes = {0};
    bool used = false;
    for (size_t i = 0; i < users->count; i++) {
        const struct agent_config *config = users->configs[i];
        for (size_t k = 0; config->refusal.reason == NULL && k < config->catalog->count; k++) {
            const struct catalog_entry *entry = &config->catalog->entries[k];
            used |= entry->class == class;
            if (entry->class == class && could_adopt(config, entry))
                add(&homes, home_in(config->object->namespace, config->workspace));
        }
    }
    bool namespaced = class->object->kind == KIND_CLASS;
    if (!used && users->default_workspace != NULL && (namespaced || !plane->shared_store))
        add(&homes, home_in(namespaced ? class->object->namespace : BERTH_DEFAULT_NAME,
                            users->default_workspace));
    return homes;
}

void homes_free(struct pool_homes *homes)
{
    for (size_t i = 0; i < homes->count; i++)
        pool_home_free(&homes->items[i]);
    free(homes->items);
}
