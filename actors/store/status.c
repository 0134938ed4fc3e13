#include "actors/store/status.h"

void status_publish(struct actor *self, struct actor_ref store, const struct object *object,
                    const char *revision, const struct conditions *conditions)
{
    status_publish_with(self, store, object, json_pack("{s:s*}", "revision", revision), conditions);
}

void status_publish_with(struct actor *self, struct actor_ref store, const struct object *object,
                         json_t *fields, const struct conditions *conditions)
{
    AUTO(conditions_free) struct conditions old = {0};
    AUTO(conditions_free) struct conditions new = {0};
    conditions_decode(json_object_get(object->status, "conditions"), &old);
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *item = &conditions->items[i];
        const struct condition *was = conditions_find(&old, item->type);
        conditions_set(&new, item->type, item->holds, item->reason, item->message,
                       was != NULL && was->holds == item->holds ? was->since_ms : actor_now(self));
    }
    AUTO(json_drop)
    json_t *status = json_pack("{s:I, s:o}", "observedGeneration", (json_int_t)object->generation,
                               "conditions", conditions_encode(&new));
    json_object_update_new(status, fields);
    if (json_equal(status, object->status))
        return;

    json_t *resource = object_skeleton(object->kind, object->namespace, object->name);
    json_set_text(json_object_get(resource, "metadata"), "uid", object->uid);
    json_set_text(json_object_get(resource, "metadata"), "resourceVersion", object->version);
    json_object_set_new(resource, "status", mem_take(&status));
    actor_send(self, store, store_write_add(store_write(), STORE_SET_STATUS, resource));
}
