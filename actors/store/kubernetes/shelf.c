#include <stdlib.h>
#include <string.h>

#include "actors/store/kubernetes/state.h"
#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/stored.h"
#include "proto/resource/condition.h"
#include "runtime/base/text.h"

enum {
    REMINDER_MS = 5000
};

static char *key_for(const json_t *json)
{
    const char *namespace = kube_meta(json, "namespace");
    return object_path(namespace != NULL ? namespace : "", kube_meta(json, "name"));
}

static struct kube_path collection_of(const struct shelf *shelf)
{
    const struct kind_info *info = kind_info(shelf->kind);
    if (stored_as_secret(shelf->kind))
        return (struct kube_path){"v1", "secrets",
                                  .namespace = kube_cluster_namespace(shelf->store->cluster)};
    return (struct kube_path){BERTH_API_VERSION, info->plural,
                              .namespace = info->namespaced ? shelf->store->namespace : NULL};
}

/* Objects that berth refuses. No actor sees them, so the store itself says why in their status. */

static json_t *refusal_status(const struct shelf *shelf, const json_t *json, const char *why)
{
    const json_t *old = json_object_get(json, "status");
    AUTO(conditions_free) struct conditions before = {0};
    conditions_decode(json_object_get(old, "conditions"), &before);
    const struct condition *was = conditions_find(&before, "Valid");
    AUTO(conditions_free) struct conditions now = {0};
    conditions_set(&now, "Valid", false, "Invalid", why,
                   was != NULL && !was->holds ? was->since_ms : actor_now(shelf->store->self));
    json_int_t generation = json_get_int(json_object_get(json, "metadata"), "generation", 0);
    return json_pack("{s:I, s:o}", "observedGeneration", generation, "conditions",
                     conditions_encode(&now));
}

static void explain_refusal(void *context, const json_t *json)
{
    struct shelf *shelf = context;
    AUTO(mem_free) char *key = key_for(json);
    const char *why = map_get(&shelf->refusals, key);
    if (why == NULL || stored_as_secret(shelf->kind))
        return;
    json_t *status = refusal_status(shelf, json, why);
    bool explained = json_equal(status, json_object_get(json, "status"));
    AUTO(json_drop) json_t *body = json_deep_copy(json);
    json_object_set_new(body, "status", status);
    if (explained)
        return;
    struct kube_request request = {KUBE_REPLACE, collection_of(shelf), .body = body};
    request.path.namespace = kube_meta(json, "namespace");
    request.path.name = kube_meta(json, "name");
    request.path.part = "status";
    if (kube_cluster_may_write(shelf->store->cluster))
        kube_call_start(shelf->store->client, &request, NULL, NULL);
    shelf_remind(shelf);
}

static void on_reminder(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct shelf *shelf = CONTAINER_OF(timer, struct shelf, reminder);
    watchers_rouse(&shelf->store->watchers, shelf->kind);
    if (shelf->refusals.entries.count > 0)
        kube_mirror_each(shelf->mirror, explain_refusal, shelf);
}

void shelf_remind(struct shelf *shelf)
{
    struct actor *self = shelf->store->self;
    if (!actor_timer_running(&shelf->reminder))
        actor_timer_start(self, &shelf->reminder, actor_now(self) + REMINDER_MS, on_reminder);
}

/* Following the mirror. */

static void on_changed(void *user, const json_t *was, const json_t *now)
{
    struct shelf *shelf = user;
    AUTO(mem_free) char *key = key_for(now != NULL ? now : was);
    AUTO(mem_free) char *old_refusal = map_remove(&shelf->refusals, key);
    AUTO(object_drop) const struct object *old = map_remove(&shelf->objects, key);
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct object *new = now != NULL ? stored_decode(shelf->kind, now, old, &err) : NULL;

    if (new != NULL)
        map_put(&shelf->objects, key, (void *)new);
    if (new != NULL || old != NULL)
        watchers_tell(&shelf->store->watchers, new != NULL ? new : old, new == NULL);
    if (err.reason == NULL)
        return;
    if (!text_equal(old_refusal, err.message))
        actor_log(shelf->store->self, "%s is ignored: %s", key, err.message);
    map_put(&shelf->refusals, key, mem_take(&err.message));
    explain_refusal(shelf, now);
}

static void on_synced(void *user)
{
    store_on_listed(user);
}

static void on_troubled(void *user, const struct berth_error *err)
{
    store_on_trouble(user, err);
}

void shelf_open(struct shelf *shelf, struct store *store, enum kind kind)
{
    static const struct kube_mirror_events events = {on_changed, on_synced, on_troubled};
    *shelf = (struct shelf){.store = store, .kind = kind, .stale = true};
    const struct kube_path path = collection_of(shelf);
    AUTO(mem_free) char *label = mem_format(STORED_KIND_LABEL "=%s", kind_info(kind)->name);
    const struct kube_selection selection = {path.api_version, path.plural, path.namespace,
                                             .labels = stored_as_secret(kind) ? label : NULL};
    shelf->mirror = kube_mirror_open(store->client, &selection, &events, shelf);
}

void shelf_close(struct shelf *shelf)
{
    kube_mirror_close(shelf->mirror);
    map_each(entry, &shelf->objects)
        object_drop(&(const struct object *){entry->value});
    map_each(entry, &shelf->refusals)
        free(entry->value);
    map_free(&shelf->objects);
    map_free(&shelf->refusals);
}

/* Reading. */

static int compare(const struct object *a, const struct object *b)
{
    int order = strcmp(a->namespace, b->namespace);
    return order != 0 ? order : strcmp(a->name, b->name);
}

static int by_path(const void *a, const void *b)
{
    return compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

static bool is_wanted(const struct store_read *read, const struct object *object)
{
    return object != NULL &&
           (read->namespace == NULL || !kind_info(read->kind)->namespaced ||
            text_equal(read->namespace, object->namespace)) &&
           (read->name == NULL || text_equal(read->name, object->name)) &&
           (read->owner_uid == NULL ||
            text_equal(read->owner_uid, object_owner_uid(object->json))) &&
           (read->last == NULL || compare(object, read->last) > 0);
}

void shelf_read(const struct shelf *shelf, const struct store_read *read, struct store_objects *out)
{
    if (read->name != NULL && (read->namespace != NULL || !kind_info(read->kind)->namespaced)) {
        AUTO(place_free)
        struct place place = place_of(shelf->store, read->kind, read->namespace, read->name);
        out->items = mem_array(1, sizeof *out->items);
        out->items[0] = place_object(&place);
        out->count = is_wanted(read, out->items[0]) ? 1 : 0;
    } else {
        out->items = mem_array(shelf->objects.entries.count + 1, sizeof *out->items);
        map_each(entry, &shelf->objects)
            if (is_wanted(read, entry->value))
                out->items[out->count++] = entry->value;
        qsort(out->items, out->count, sizeof *out->items, by_path);
    }
    if (read->paged && out->count > STORE_PAGE)
        out->count = STORE_PAGE;
    for (size_t i = 0; i < out->count; i++)
        object_hold(out->items[i]);
}

/* Places. */

struct place place_of(struct store *store, enum kind kind, const char *namespace, const char *name)
{
    const char *own = kind_info(kind)->namespaced ? namespace : "";
    const char *kept_in = stored_as_secret(kind) ? kube_cluster_namespace(store->cluster) : own;
    return (struct place){&store->shelves[kind], mem_strdup(kept_in), stored_name(kind, name)};
}

void place_free(struct place *place)
{
    mem_free(&place->namespace);
    mem_free(&place->name);
}

bool place_is_watched(const struct place *place)
{
    const char *watched = collection_of(place->shelf).namespace;
    return watched == NULL || text_equal(watched, place->namespace);
}

struct kube_path place_path(const struct place *place)
{
    struct kube_path path = collection_of(place->shelf);
    path.namespace = place->namespace;
    path.name = place->name;
    return path;
}

const json_t *place_json(const struct place *place)
{
    return kube_mirror_get(place->shelf->mirror, place->namespace, place->name);
}

const struct object *place_object(const struct place *place)
{
    AUTO(mem_free) char *key = object_path(place->namespace, place->name);
    return map_get(&place->shelf->objects, key);
}

bool place_learn(const struct place *place, const char *cached_uid, struct kube_answer *answer)
{
    if (answer->json != NULL)
        kube_mirror_note(place->shelf->mirror, answer->json);
    else if (answer->status == 404)
        kube_mirror_note_gone(place->shelf->mirror, place->namespace, place->name, cached_uid);
    return answer->json != NULL || answer->status == 404;
}
