#include "actors/agent/config.h"

#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"

static void find_refusal(struct agent_config *config)
{
    const char *name = config->object->name;
    if (!config->runtime.sandboxes_enabled)
        berth_fail(&config->refusal, BERTH_REASON_SANDBOXES_DISABLED,
                   "the runtime %s may hold no sandbox; give it a spec.sandbox", name);
    else if (config->workspace == NULL)
        berth_fail(&config->refusal, BERTH_REASON_SANDBOXES_DISABLED,
                   "the runtime %s names the Workspace %s, which does not exist", name,
                   config->runtime.workspace);
    else if (config->catalog == NULL)
        berth_fail(&config->refusal, BERTH_REASON_UNKNOWN_SANDBOX,
                   "the runtime %s names the ToolRegistry %s, which does not exist", name,
                   config->runtime.registry);
}

const struct agent_config *
agent_config_new(const struct object *object, const struct agent_runtime *runtime,
                 const struct catalog *catalog, const struct class_set *classes,
                 const struct object *workspace, struct bound_connections connections)
{
    struct agent_config *config = mem_zalloc(sizeof *config);
    config->object = object_hold(object);
    config->runtime = *runtime;
    config->catalog = catalog_hold(catalog);
    config->classes = class_set_hold(classes);
    config->workspace = object_hold(workspace);
    config->connections = connections;
    find_refusal(config);
    return config;
}

const struct agent_config *agent_config_hold(const struct agent_config *config)
{
    refs_hold(&config->refs);
    return config;
}

void agent_config_drop(const struct agent_config **config)
{
    struct agent_config *held = mem_take(config);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    object_drop(&held->object);
    object_drop(&held->workspace);
    catalog_drop(&held->catalog);
    class_set_drop(&held->classes);
    bound_free(&held->connections);
    berth_error_clear(&held->refusal);
    free(held);
}

bool agent_config_equal(const struct agent_config *a, const struct agent_config *b)
{
    return object_same_spec(a->object, b->object) && a->catalog == b->catalog &&
           a->classes == b->classes &&
           (a->workspace == b->workspace || object_same_spec(a->workspace, b->workspace)) &&
           text_equal(a->connections.revision.data, b->connections.revision.data) &&
           text_equal(a->refusal.message, b->refusal.message);
}

int agent_config_check(const struct agent_config *config, struct berth_error *err)
{
    return config->refusal.reason != NULL ? berth_fail_copy(err, &config->refusal) : 0;
}

const struct catalog_entry *agent_config_admit(const struct agent_config *config,
                                               const char *handle, struct berth_error *err)
{
    if (agent_config_check(config, err) < 0)
        return NULL;
    const struct catalog_entry *entry = catalog_find(config->catalog, handle);
    if (entry == NULL)
        berth_fail(err, BERTH_REASON_UNKNOWN_SANDBOX,
                   "the registry %s declares no sandbox \"%.*s\"; see `berth get registries`",
                   config->runtime.registry, (int)strcspn(handle, "/"), handle);
    return entry;
}

static void configure_clear(struct message *message)
{
    agent_config_drop(&((struct agent_configure *)message)->config);
}

const struct message_type agent_configure_type = {"configure", sizeof(struct agent_configure),
                                                  .clear = configure_clear, .urgent = true};

void *agent_configure(const struct agent_config *config)
{
    struct agent_configure *configure = message_new(&agent_configure_type);
    configure->config = agent_config_hold(config);
    return configure;
}
