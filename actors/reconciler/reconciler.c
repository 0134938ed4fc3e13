/* A pass reads the configuration from the store and hands it down in stages: policies, classes,
 * Connections, registries, agents, then warm pools. Any change, restart or failure asks for another
 * pass. */
#include "actors/reconciler/reconciler.h"

#include <stdlib.h>
#include <string.h>

#include "actors/agent/agent.h"
#include "actors/class/class.h"
#include "actors/connection/connection.h"
#include "actors/egress/switchboard.h"
#include "actors/launcher/driver.h"
#include "actors/policy/policy.h"
#include "actors/reconciler/census.h"
#include "actors/reconciler/review.h"
#include "actors/registry/registry.h"
#include "actors/store/status.h"
#include "proto/resource/admit.h"
#include "runtime/base/backoff.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

enum {
    ANSWER_MS = 60 * 1000,
    RETRY_FIRST_MS = 20,
    RETRY_MOST_MS = 5000,
    SETTLER_LIMIT = 4096
};

const struct message_type reconciler_settle_type = {"settle", .size = sizeof(struct message)};
const struct wire_type reconciler_settle_wire = {.type = &reconciler_settle_type};

static const struct {
    enum kind kind;
    const struct actor_kind *actor; /* NULL if its objects need none. */
} watched[] = {
    {KIND_CLASS, &class_kind},
    {KIND_CLUSTER_CLASS, &class_kind},
    {KIND_REGISTRY, &registry_kind},
    {KIND_RUNTIME, &agent_kind},
    {KIND_WORKSPACE, NULL},
    {KIND_POLICY, NULL},
    {KIND_CONNECTION, &connection_kind},
};

/* One stored object, and its actor. */
struct member {
    const struct object *object;
    struct actor_ref actor;
    bool seen; /* By this pass. */
    bool monitored;
    struct reviewed *reviewed;         /* Its actor's latest answer. */
    const struct agent_config *config; /* A runtime's latest. */
};

struct reconciler {
    const struct plane_links *links;
    json_t *built_ins;
    struct map members; /* By key_of. */
    const struct class_set *classes;
    bool policy_monitored;

    size_t stage;       /* The next of `stages`; 0 between passes. */
    size_t outstanding; /* Answers that this stage waits for. */
    bool again;         /* Something changed since this pass began. */
    struct berth_error failure;
    unsigned failures;
    struct actor_timer pause;
    struct message *settlers, *next_settlers; /* Of this pass, and of the next. */
    size_t settler_count;
};

static char *key_of(enum kind kind, const char *namespace, const char *name)
{
    return mem_format("%d/%s/%s", kind, kind_info(kind)->namespaced ? namespace : "", name);
}

static struct member *find(const struct reconciler *reconciler, enum kind kind,
                           const char *namespace, const char *name)
{
    AUTO(mem_free) char *key = key_of(kind, namespace, name);
    return map_get(&reconciler->members, key);
}

static void member_free(struct member *member)
{
    object_drop(&member->object);
    message_free(member->reviewed);
    agent_config_drop(&member->config);
    free(member);
}

static void advance(struct actor *self);

static void note_answer(struct actor *self, const struct berth_error *err)
{
    struct reconciler *reconciler = actor_state(self);
    if (err != NULL)
        berth_fail_copy(&reconciler->failure, err);
    reconciler->outstanding--;
    advance(self);
}

static void on_done(struct actor *self, void *context UNUSED, void *reply UNUSED,
                    const struct berth_error *err)
{
    note_answer(self, err);
}

static void ask(struct actor *self, struct actor_ref to, void *request, actor_reply_fn *done,
                void *context)
{
    ((struct reconciler *)actor_state(self))->outstanding++;
    actor_ask(self, to, request, ANSWER_MS, done, context);
}

/* Stage: read. */

static void see(struct actor *self, const struct object *object)
{
    struct reconciler *reconciler = actor_state(self);
    AUTO(mem_free) char *key = key_of(object->kind, object->namespace, object->name);
    struct member *member = map_get(&reconciler->members, key);
    if (member == NULL) {
        member = mem_zalloc(sizeof *member);
        map_put(&reconciler->members, key, member);
    } else if (!text_equal(member->object->uid, object->uid)) {
        actor_system_stop(actor_system_of(self), member->actor);
        member->actor = (struct actor_ref){0};
    }
    object_drop(&member->object);
    member->object = object_hold(object);
    member->seen = true;
}

static void on_objects(struct actor *self, void *context UNUSED, void *reply,
                       const struct berth_error *err)
{
    const struct store_objects *objects = reply;
    for (size_t i = 0; objects != NULL && i < objects->count; i++)
        if (objects->items[i] != NULL)
            see(self, objects->items[i]);
    note_answer(self, err);
}

static void read_all(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members)
        ((struct member *)entry->value)->seen = false;
    for (size_t i = 0; i < COUNT(watched); i++)
        ask(self, reconciler->links->plane->store, store_read(watched[i].kind, NULL, NULL, NULL),
            on_objects, NULL);
}

/* Stage: put back the built-in resources that are missing, and renew those that are outdated. */

/* It keeps the resourceVersion, so a user's change in the meantime wins. */
static json_t *renewal(const struct object *stored, const json_t *built_in)
{
    json_t *json = json_deep_copy(stored->json);
    json_object_set_new(json, "spec", json_deep_copy(json_object_get(built_in, "spec")));
    return json;
}

static void restore_built_ins(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    void *write = NULL;
    for (size_t i = 0; i < json_array_size(reconciler->built_ins); i++) {
        const json_t *resource = json_array_get(reconciler->built_ins, i);
        AUTO(object_drop) const struct object *object = object_new(json_deep_copy(resource), NULL);
        const struct member *member =
            find(reconciler, object->kind, object->namespace, object->name);
        if (member == NULL || !member->seen)
            write = store_write_add(write != NULL ? write : store_write(), STORE_CREATE,
                                    json_deep_copy(resource));
        else if (resource_is_outdated(member->object, resource))
            write = store_write_add(write != NULL ? write : store_write(), STORE_APPLY,
                                    renewal(member->object, resource));
    }
    if (write != NULL)
        ask(self, reconciler->links->plane->store, write, on_objects, NULL);
}

/* Stage: an actor for each object, and for no other. */

static const struct actor_kind *actor_kind_of(enum kind kind)
{
    size_t i = 0;
    while (watched[i].kind != kind)
        i++;
    return watched[i].actor;
}

static void staff(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members) {
        struct member *member = entry->value;
        const struct actor_kind *kind = actor_kind_of(member->object->kind);
        if (!member->seen) {
            actor_system_stop(actor_system_of(self), member->actor);
            member_free(map_remove(&reconciler->members, entry->key));
            continue;
        }
        if (kind != NULL && member->actor.id == 0) {
            AUTO(mem_free)
            char *name = object_path(member->object->namespace, member->object->name);
            struct actor_options options = {name, .supervised = true, .child = true,
                                            .args = (void *)reconciler->links};
            member->actor = actor_spawn(self, kind, &options);
            member->monitored = false;
        }
        if (kind != NULL && !member->monitored)
            actor_monitor(self, member->actor);
        member->monitored = true;
    }
}

/* Stages: classes, Connections, registries and agents. */

static void on_reviewed(struct actor *self, void *context, void *reply,
                        const struct berth_error *err)
{
    struct member *member = context;
    if (reply != NULL) {
        message_free(member->reviewed);
        member->reviewed = actor_keep(self);
    }
    note_answer(self, err);
}

static void review_all(struct actor *self, const struct actor_kind *kind,
                       const struct class_set *classes)
{
    map_each(entry, &((struct reconciler *)actor_state(self))->members) {
        struct member *member = entry->value;
        if (actor_kind_of(member->object->kind) != kind)
            continue;
        struct review *review = message_new(&review_type);
        review->object = object_hold(member->object);
        review->classes = classes != NULL ? class_set_hold(classes) : NULL;
        ask(self, member->actor, review, on_reviewed, member);
    }
}

static void review_classes(struct actor *self)
{
    review_all(self, &class_kind, NULL);
}

static void review_connections(struct actor *self)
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

static void review_registries(struct actor *self)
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
            find(reconciler, KIND_CONNECTION, namespace, binding.connection);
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
        find(reconciler, KIND_REGISTRY, object->namespace, runtime.registry);
    const struct member *workspace = find(reconciler, KIND_WORKSPACE, "", runtime.workspace);
    const struct catalog *catalog = registry != NULL ? registry->reviewed->catalog : NULL;
    agent_config_drop(&member->config);
    const struct agent_config *config = member->config =
        agent_config_new(object, &runtime, catalog, reconciler->classes,
                         workspace != NULL ? workspace->object : NULL,
                         gather_connections(reconciler, object->namespace, &runtime, catalog));
    publish_readiness(self, config);
    ask(self, member->actor, agent_configure(config), on_reviewed, member);
}

static void configure_agents(struct actor *self)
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
    const struct member *workspace = find(reconciler, KIND_WORKSPACE, "", BERTH_DEFAULT_NAME);
    users->default_workspace = workspace != NULL ? object_hold(workspace->object) : NULL;
    map_each(entry, &reconciler->members)
        if (((struct member *)entry->value)->config != NULL)
            class_users_add(users, ((struct member *)entry->value)->config);
    return users;
}

static void name_users(struct actor *self)
{
    const struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members) {
        const struct member *member = entry->value;
        if (actor_kind_of(member->object->kind) == &class_kind)
            ask(self, member->actor, users_of(reconciler, member->reviewed->class), on_done, NULL);
    }
}

/* Stage: policies. */

static void configure_policies(struct actor *self)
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
    ask(self, reconciler->links->policy, configure, on_done, NULL);
}

/* Passes. */

static void (*const stages[])(struct actor *self) = {
    read_all,           restore_built_ins, staff,
    configure_policies, review_classes,    review_connections,
    review_registries,  configure_agents,  name_users,
};

static void answer_settlers(struct actor *self, struct message **settlers,
                            const struct berth_error *err)
{
    for (struct message *settler; (settler = *settlers) != NULL; message_free(settler)) {
        *settlers = settler->next;
        ((struct reconciler *)actor_state(self))->settler_count--;
        if (err != NULL)
            actor_refuse_with(self, settler->reply_to, err);
        else
            actor_reply(self, settler->reply_to, NULL);
    }
}

static void on_pause(struct actor *self, struct actor_timer *timer UNUSED)
{
    advance(self);
}

static void end_pass(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    bool failed = reconciler->failure.reason != NULL;
    answer_settlers(self, &reconciler->settlers, failed ? &reconciler->failure : NULL);
    berth_error_clear(&reconciler->failure);
    reconciler->stage = 0;
    reconciler->again |= failed;
    reconciler->failures = failed ? reconciler->failures + 1 : 0;
    if (failed) {
        int64_t delay_ms = backoff_ms(reconciler->failures, RETRY_FIRST_MS, RETRY_MOST_MS);
        actor_timer_start(self, &reconciler->pause, actor_now(self) + delay_ms, on_pause);
    }
}

/* Runs stages, and passes, until one must wait. */
static void advance(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    while (reconciler->outstanding == 0 && !actor_timer_running(&reconciler->pause)) {
        if (reconciler->stage == COUNT(stages) || reconciler->failure.reason != NULL) {
            end_pass(self);
            continue;
        }
        if (reconciler->stage == 0) {
            if (!reconciler->again)
                return;
            reconciler->again = false;
            reconciler->settlers = mem_take(&reconciler->next_settlers);
        }
        stages[reconciler->stage++](self);
    }
}

static void on_change(struct actor *self, void *message UNUSED)
{
    ((struct reconciler *)actor_state(self))->again = true;
    advance(self);
}

static void on_settle(struct actor *self, void *message)
{
    struct reconciler *reconciler = actor_state(self);
    struct message *settler = message;
    if (reconciler->settler_count == SETTLER_LIMIT) {
        actor_refuse(self, settler->reply_to, BERTH_REASON_OVERLOADED,
                     "too many changes are waiting; try again shortly");
        return;
    }
    reconciler->settler_count++;
    settler->next = reconciler->next_settlers;
    reconciler->next_settlers = actor_keep(self);
    on_change(self, NULL);
}

static void on_census(struct actor *self, void *message)
{
    struct census *census = census_new(self);
    map_each(entry, &((struct reconciler *)actor_state(self))->members) {
        const struct object *object = ((struct member *)entry->value)->object;
        if (actor_kind_of(object->kind) == &class_kind)
            census_add_pool(census, object);
    }
    actor_reply(self, ((struct message *)message)->reply_to, census);
}

static void on_down(struct actor *self, void *message)
{
    struct reconciler *reconciler = actor_state(self);
    if (reconciler->links->policy.id == ((struct actor_down *)message)->actor.id)
        reconciler->policy_monitored = false;
    map_each(entry, &reconciler->members) {
        struct member *member = entry->value;
        if (member->actor.id == ((struct actor_down *)message)->actor.id)
            member->monitored = false;
    }
    on_change(self, NULL);
}

static void start(struct actor *self, const void *args)
{
    struct reconciler *reconciler = actor_state(self);
    reconciler->links = args;
    json_t *given = reconciler->links->plane->built_ins;
    reconciler->built_ins = given != NULL ? json_incref(given) : resource_built_ins();
    for (size_t i = 0; i < COUNT(watched); i++)
        actor_send(self, reconciler->links->plane->store,
                   store_watch(watched[i].kind, actor_self(self)));
    on_change(self, NULL);
}

static void stop(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    const struct berth_error stopped = {BERTH_REASON_GONE, "the reconciler has stopped"};
    answer_settlers(self, &reconciler->settlers, &stopped);
    answer_settlers(self, &reconciler->next_settlers, &stopped);
    map_each(entry, &reconciler->members)
        member_free(entry->value);
    map_free(&reconciler->members);
    class_set_drop(&reconciler->classes);
    json_drop(&reconciler->built_ins);
    berth_error_clear(&reconciler->failure);
}

static const struct actor_handler handlers[] = {
    {&store_event_type, on_change},
    {&reconciler_settle_type, on_settle},
    {&census_take_type, on_census},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind reconciler_kind = {
    .name = RECONCILER_KIND,
    .state_size = sizeof(struct reconciler),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref plane_spawn(struct actor_system *system, const struct plane *plane)
{
    struct plane_links *links = mem_zalloc(sizeof *links);
    links->plane = plane;
    if (plane->hub.id != 0)
        links->switchboard = switchboard_spawn(system, plane->hub);
    links->driver = driver_spawn(system, plane->launchers, &plane->env);
    links->policy = policy_spawn(system, plane);
    struct actor_options options = {"main", .supervised = true, .args = links, .free_args = free};
    return actor_system_spawn(system, &reconciler_kind, &options);
}

void plane_stop(struct actor_system *system)
{
    /* The driver goes first, or the claims would have it destroy their sandboxes as they stop. */
    actor_system_end(system, actor_find(system, "launcher", "driver"));
    actor_system_end(system, actor_find(system, RECONCILER_KIND, "main"));
    actor_system_end(system, actor_find(system, POLICY_KIND, POLICY_NAME));
    actor_system_end(system, actor_find(system, SWITCHBOARD_KIND, "main"));
}
