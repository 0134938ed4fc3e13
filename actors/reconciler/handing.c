/* The stages that hand the configuration down. */
#include <string.h>

#include "actors/agent/agent.h"
#include "actors/class/class.h"
#include "actors/connection/connection.h"
#include "actors/policy/policy.h"
#include "actors/reconciler/internal.h"
#include "actors/registry/registry.h"
#include "actors/store/status.h"

static void on_done(struct actor *self, void *context UNUSED, void *reply UNUSED,
                    const struct berth_error *err)
{
    pass_note_answer(self, err);
}

static void on_reviewed(struct actor *self, void *context, void *reply,
                        const struct berth_error *err)
{
    struct member *member = context;
    if (reply != NULL) {
        message_free(member->reviewed);
        member->reviewed = actor_keep(self);
    }
    pass_note_answer(self, err);
}

static void review_all(struct actor *self, const struct actor_kind *kind,
                       const struct class_set *classes)
{
    map_each(entry, &((struct reconciler *)actor_state(self))->members) {
        struct member *member = entry->value;
        if (member_actor_kind(member->object->kind) != kind)
            continue;
        struct review *review = message_new(&review_type);
        review->object = object_hold(member->object);
        review->classes = classes != NULL ? class_set_hold(classes) : NULL;
        pass_ask(self, member->actor, review, on_reviewed, member);
    }
}

void stage_classes(struct actor *self)
{
    review_all(self, &class_kind, NULL);
}

void stage_connections(struct actor *self)
{
    review_all(self, &connection_kind, NULL);
}

/* The set is replaced only when a class is, so that those who hold it can tell. */
static void gather_classes(struct reconciler *reconciler)
{
    AUTO(mem_free)
    const struct sandbox_class **classes =
        mem_array(reconciler->members.entries.count, sizeof *classes);
    size_t count = 0;
    map_each(entry, &reconciler->members) {
        const struct reviewed *reviewed = ((struct member *)entry->value)->reviewed;
        if (reviewed != NULL && reviewed->class != NULL)
            classes[count++] = reviewed->class;
    }
    const struct class_set *old = reconciler->classes;
    if (old != NULL && old->count == count &&
        memcmp(old->classes, classes, count * sizeof *classes) == 0)
        return;
    class_set_drop(&reconciler->classes);
    reconciler->classes = class_set_new(classes, count);
}

void stage_registries(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    gather_classes(reconciler);
    review_all(self, &registry_kind, reconciler->classes);
}

static void publish_readiness(struct actor *self, const struct agent_config *config)
{
    const struct reconciler *reconciler = actor_state(self);
    const struct berth_error *refusal = &config->refusal;
    bool ready = refusal->reason == NULL;
    AUTO(conditions_free) struct conditions conditions = {0};
    conditions_set(&conditions, "Ready", ready, ready ? "Ready" : refusal->reason,
                   ready ? "it may acquire sandboxes" : refusal->message, 0);
    const struct berth_error *problem = &config->connections.problem;
    if (problem->reason != NULL)
        conditions_set(&conditions, "ConnectionsValid", false, problem->reason, problem->message,
                       0);
    else if (config->runtime.connection_count > 0)
        conditions_set(&conditions, "ConnectionsValid", true, "Valid",
                       "each binding has its role and its Connection", 0);
    status_publish(self, reconciler->links->plane->store, config->object, NULL, &conditions);
}

static struct bound_connections gather_connections(const struct reconciler *reconciler,
                                                   const char *namespace,
                                                   const struct agent_runtime *runtime,
                                                   const struct catalog *catalog)
{
    struct bound_connections bound = {0};
    for (size_t i = 0; i < runtime->connection_count; i++) {
        struct runtime_binding binding = runtime_binding(runtime, i);
        const struct member *named =
            members_find(reconciler, KIND_CONNECTION, namespace, binding.connection);
        bound_add(&bound, &binding, catalog != NULL ? catalog->registry : NULL,
                  named != NULL ? named->object : NULL);
    }
    return bound;
}

static void configure_agent(struct actor *self, struct member *member)
{
    const struct reconciler *reconciler = actor_state(self);
    const struct object *object = member->object;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct agent_runtime runtime;
    if (runtime_decode(object, &runtime, &err) < 0) {
        actor_log(self, "the runtime %s/%s cannot be read: %s", object->namespace, object->name,
                  err.message);
        return;
    }
    const struct member *registry =
        members_find(reconciler, KIND_REGISTRY, object->namespace, runtime.registry);
    const struct member *workspace =
        members_find(reconciler, KIND_WORKSPACE, "", runtime.workspace);
    const struct catalog *catalog = registry != NULL ? registry->reviewed->catalog : NULL;
    agent_config_drop(&member->config);
    const struct agent_config *config = member->config =
        agent_config_new(object, &runtime, catalog, reconciler->classes,
                         workspace != NULL ? workspace->object : NULL,
                         gather_connections(reconciler, object->namespace, &runtime, catalog));
    publish_readiness(self, config);
    pass_ask(self, member->actor, agent_configure(config), on_reviewed, member);
}

void stage_agents(struct actor *self)
{
    map_each(entry, &((struct reconciler *)actor_state(self))->members)
        if (((struct member *)entry->value)->object->kind == KIND_RUNTIME)
            configure_agent(self, entry->value);
}

static struct class_users *users_of(const struct reconciler *reconciler,
                                    const struct sandbox_class *class)
{
    struct class_users *users = message_new(&class_users_type);
    if (class == NULL || class->warm == 0)
        return users;
    const struct member *workspace =
        members_find(reconciler, KIND_WORKSPACE, "", BERTH_DEFAULT_NAME);
    users->default_workspace = workspace != NULL ? object_hold(workspace->object) : NULL;
    map_each(entry, &reconciler->members)
        if (((struct member *)entry->value)->config != NULL)
            class_users_add(users, ((struct member *)entry->value)->config);
    return users;
}

void stage_pools(struct actor *self)
{
    const struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members) {
        const struct member *member = entry->value;
        if (member_actor_kind(member->object->kind) == &class_kind)
            pass_ask(self, member->actor, users_of(reconciler, member->reviewed->class), on_done,
                     NULL);
    }
}

void stage_policies(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    if (!reconciler->policy_monitored)
        actor_monitor(self, reconciler->links->policy);
    reconciler->policy_monitored = true;

    struct policy_configure *configure = message_new(&policy_configure_type);
    configure->objects = mem_array(reconciler->members.entries.count, sizeof *configure->objects);
    map_each(entry, &reconciler->members) {
        const struct object *object = ((struct member *)entry->value)->object;
        if (object->kind == KIND_POLICY || object->kind == KIND_REGISTRY ||
            object->kind == KIND_RUNTIME)
            configure->objects[configure->count++] = object_hold(object);
    }
    pass_ask(self, reconciler->links->policy, configure, on_done, NULL);
}
