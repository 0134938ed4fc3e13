#include "proto/resource/object.h"

#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

static const char *text_or_empty(const json_t *metadata, const char *key)
{
    const char *text = json_get_text(metadata, key);
    return text != NULL ? text : "";
}

const struct object *object_new(json_t *json, struct berth_error *err)
{
    const json_t *metadata = json_object_get(json, "metadata");
    enum kind kind;
    if (!kind_by_name(json_get_text(json, "kind"), &kind) ||
        json_get_text(metadata, "name") == NULL) {
        json_decref(json);
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "a resource needs a known kind and a name");
        return NULL;
    }
    struct object *object = mem_zalloc(sizeof *object);
    object->kind = kind;
    object->namespace = kind_info(kind)->namespaced ? text_or_empty(metadata, "namespace") : "";
    object->name = json_get_text(metadata, "name");
    object->uid = text_or_empty(metadata, "uid");
    object->version = text_or_empty(metadata, "resourceVersion");
    object->generation = json_get_int(metadata, "generation", 0);
    object->json = json;
    object->spec = json_object_get(json, "spec");
    object->status = json_object_get(json, "status");
    return object;
}

const struct object *object_hold(const struct object *object)
{
    if (object != NULL)
        refs_hold(&object->refs);
    return object;
}

void object_drop(const struct object **object)
{
    struct object *held = mem_take(object);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    json_decref((json_t *)held->json);
    free(held);
}

json_t *object_skeleton(enum kind kind, const char *namespace, const char *name)
{
    const struct kind_info *info = kind_info(kind);
    json_t *metadata = json_object();
    json_set_text(metadata, "name", name);
    json_set_text(metadata, "namespace", info->namespaced ? namespace : NULL);
    return json_pack("{s:s, s:s, s:o}", "apiVersion", BERTH_API_VERSION, "kind", info->name,
                     "metadata", metadata);
}

void object_set_owner(json_t *json, const struct object *owner)
{
    json_t *owners =
        json_pack("[{s:s, s:s, s:s, s:s}]", "apiVersion", BERTH_API_VERSION, "kind",
                  kind_info(owner->kind)->name, "name", owner->name, "uid", owner->uid);
    json_object_set_new(json_object_get(json, "metadata"), "ownerReferences", owners);
}

const char *object_owner_uid(const json_t *json)
{
    const json_t *owners = json_object_get(json_object_get(json, "metadata"), "ownerReferences");
    const json_t *first = json_array_get(owners, 0);
    return text_equal(json_get_text(first, "apiVersion"), BERTH_API_VERSION)
               ? json_get_text(first, "uid")
               : NULL;
}

int64_t object_created_ms(const struct object *object)
{
    int64_t ms = 0;
    timestamp_parse(json_get_text(json_object_get(object->json, "metadata"), "creationTimestamp"),
                    &ms);
    return ms;
}

bool object_same_spec(const struct object *a, const struct object *b)
{
    return a != NULL && b != NULL && a->generation == b->generation && text_equal(a->uid, b->uid);
}

char *object_path(const char *namespace, const char *name)
{
    return mem_format("%s%s%s", namespace, namespace[0] != '\0' ? "/" : "", name);
}
