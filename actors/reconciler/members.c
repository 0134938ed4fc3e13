/* The stages that make the members those that the store holds. */
#include <stdlib.h>

#include "actors/agent/agent.h"
#include "actors/class/class.h"
#include "actors/connection/connection.h"
#include "actors/reconciler/internal.h"
#include "actors/registry/registry.h"
#include "actors/store/store.h"
#include "proto/resource/admit.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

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

void members_watch(struct actor *self)
{
    const struct reconciler *reconciler = actor_state(self);
    for (size_t i = 0; i < COUNT(watched); i++)
        actor_send(self, reconciler->links->plane->store,
                   store_watch(watched[i].kind, actor_self(self)));
}

static char *key_of(enum kind kind, const char *namespace, const char *name)
{
    return mem_format("%d/%s/%s", kind, kind_info(kind)->namespaced ? namespace : "", name);
}

struct member *members_find(const struct reconciler *reconciler, enum kind kind,
                            const char *namespace, const char *name)
{
    AUTO(mem_free) char *key = key_of(kind, namespace, name);
    return map_get(&reconciler->members, key);
}

void member_free(struct member *member)
{
    object_drop(&member->object);
    message_free(member->reviewed);
    agent_config_drop(&member->config);
    free(member);
}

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
    pass_note_answer(self, err);
}

void stage_read(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members)
        ((struct member *)entry->value)->seen = false;
    for (size_t i = 0; i < COUNT(watched); i++)
        pass_ask(self, reconciler->links->plane->store,
                 store_read(watched[i].kind, NULL, NULL, NULL), on_objects, NULL);
}

/* It keeps the resourceVersion, so a user's change in the meantime wins. */
static json_t *renewal(const struct object *stored, const json_t *built_in)
{
    json_t *json = json_deep_copy(stored->json);
    json_object_set_new(json, "spec", json_deep_copy(json_object_get(built_in, "spec")));
    return json;
}

void stage_built_ins(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    void *write = NULL;
    for (size_t i = 0; i < json_array_size(reconciler->built_ins); i++) {
        const json_t *resource = json_array_get(reconciler->built_ins, i);
        AUTO(object_drop) const struct object *object = object_new(json_deep_copy(resource), NULL);
        const struct member *member =
            members_find(reconciler, object->kind, object->namespace, object->name);
        if (member == NULL || !member->seen)
            write = store_write_add(write != NULL ? write : store_write(), STORE_CREATE,
                                    json_deep_copy(resource));
        else if (resource_is_outdated(member->object, resource))
            write = store_write_add(write != NULL ? write : store_write(), STORE_APPLY,
                                    renewal(member->object, resource));
    }
    if (write != NULL)
        pass_ask(self, reconciler->links->plane->store, write, on_objects, NULL);
}

const struct actor_kind *member_actor_kind(enum kind kind)
{
    size_t i = 0;
    while (watched[i].kind != kind)
        i++;
    return watched[i].actor;
}

void stage_staff(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    map_each(entry, &reconciler->members) {
        struct member *member = entry->value;
        const struct actor_kind *kind = member_actor_kind(member->object->kind);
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
