#include "proto/kubeapi/stored.h"

#include "proto/base64.h"
#include "proto/kubeapi/answer.h"
#include "proto/resource/admit.h"
#include "runtime/base/text.h"

#define SECRET_KEY "resource"

static json_t *metadata_of(const json_t *json)
{
    return json_object_get(json, "metadata");
}

bool stored_as_secret(enum kind kind)
{
    return kind >= KIND_VISIBLE_COUNT;
}

char *stored_name(enum kind kind, const char *name)
{
    if (!stored_as_secret(kind))
        return mem_strdup(name);
    return mem_format("berth-%s-%s", kind_info(kind)->short_name, name);
}

bool stored_has_finalizer(const json_t *json)
{
    AUTO(strlist_free) struct strlist finalizers = {0};
    json_get_strlist(metadata_of(json), "finalizers", &finalizers);
    return strlist_has(&finalizers, STORED_FINALIZER);
}

json_t *stored_finalizer_patch(const json_t *json, bool wanted)
{
    AUTO(strlist_free) struct strlist old = {0};
    json_get_strlist(metadata_of(json), "finalizers", &old);
    json_t *new = wanted ? json_pack("[s]", STORED_FINALIZER) : json_array();
    for (size_t i = 0; i < old.count; i++)
        if (!text_equal(old.items[i], STORED_FINALIZER))
            json_array_append_new(new, json_string(old.items[i]));
    return json_pack("{s:{s:s*, s:o}}", "metadata", "resourceVersion",
                     kube_meta(json, "resourceVersion"), "finalizers", new);
}

/* An owner in another namespace would have the Secret collected, so all of it goes inside. */
static json_t *secret_encode(enum kind kind, const json_t *resource)
{
    AUTO(buf_free) struct buf text = {0};
    AUTO(buf_free) struct buf data = {0};
    json_write(&text, resource);
    base64_encode(&data, text.data, text.length);
    AUTO(mem_free) char *name = stored_name(kind, kube_meta(resource, "name"));
    return json_pack("{s:s, s:s, s:{s:s, s:s*, s:{s:s, s:s}}, s:{s:s}}", "apiVersion", "v1", "kind",
                     "Secret", "metadata", "name", name, "resourceVersion",
                     kube_meta(resource, "resourceVersion"), "labels", KUBE_MANAGED_BY_LABEL,
                     KUBE_MANAGER, STORED_KIND_LABEL, kind_info(kind)->name, "data", SECRET_KEY,
                     data.data);
}

json_t *stored_encode(enum kind kind, const json_t *resource)
{
    if (stored_as_secret(kind))
        return secret_encode(kind, resource);
    json_t *json = json_deep_copy(resource);
    json_object_del(json, "status");
    if (kind == KIND_CLAIM && kube_meta(json, "uid") == NULL)
        json_object_update_new(metadata_of(json),
                               json_pack("{s:[s], s:{s:s}}", "finalizers", STORED_FINALIZER,
                                         "labels", KUBE_MANAGED_BY_LABEL, KUBE_MANAGER));
    return json;
}

static json_t *secret_decode(enum kind kind, const json_t *secret, struct berth_error *err)
{
    static const char *const assigned[] = {"uid", "resourceVersion", "creationTimestamp"};
    const char *data = json_get_text(json_object_get(secret, "data"), SECRET_KEY);
    AUTO(buf_free) struct buf text = {0};
    AUTO(json_drop)
    json_t *json = data != NULL && base64_decode(&text, data)
                       ? json_parse(text.data, text.length, NULL)
                       : NULL;
    const char *name = kube_meta(json, "name");
    AUTO(mem_free) char *expected = name != NULL ? stored_name(kind, name) : NULL;
    if (name == NULL || !text_equal(expected, kube_meta(secret, "name")) ||
        !text_equal(json_get_text(json, "apiVersion"), BERTH_API_VERSION) ||
        !text_equal(json_get_text(json, "kind"), kind_info(kind)->name)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "the Secret %s is damaged, or from a newer version of berth",
                   kube_meta(secret, "name"));
        return NULL;
    }
    for (size_t i = 0; i < COUNT(assigned); i++)
        json_set_text(metadata_of(json), assigned[i], kube_meta(secret, assigned[i]));
    return mem_take(&json);
}

/* Overrides are for the service's owner, and anybody may have written these. */
static json_t *claim_copy(const json_t *claim)
{
    json_t *json = json_deep_copy(claim);
    json_object_del(json_object_get(json, "spec"), "overrides");
    return json;
}

/* The cluster's definition of a kind may be older or newer than ours, so we judge the spec too. */
static json_t *admitted_copy(enum kind kind, const json_t *json, const struct object *earlier,
                             struct berth_error *err)
{
    AUTO(json_drop) json_t *judged = NULL;
    const json_t *spec = earlier != NULL ? earlier->spec : NULL;
    if (earlier == NULL || !text_equal(earlier->uid, kube_meta(json, "uid")) ||
        earlier->generation != json_get_int(metadata_of(json), "generation", 0)) {
        judged = object_skeleton(kind, kube_meta(json, "namespace"), kube_meta(json, "name"));
        json_object_set_new(judged, "spec", json_deep_copy(json_object_get(json, "spec")));
        if (resource_admit(judged, NULL, err) < 0)
            return NULL;
        spec = json_object_get(judged, "spec");
    }
    json_t *copy = json_deep_copy(json);
    json_object_set_new(copy, "spec", json_deep_copy(spec));
    return copy;
}

const struct object *stored_decode(enum kind kind, const json_t *json, const struct object *earlier,
                                   struct berth_error *err)
{
    if (kube_is_ending(json) && !(kind == KIND_CLAIM && stored_has_finalizer(json)))
        return NULL;
    json_t *resource;
    if (stored_as_secret(kind))
        resource = secret_decode(kind, json, err);
    else if (kind == KIND_CLAIM)
        resource = claim_copy(json);
    else if (kind_info(kind)->written_by_berth || kind == KIND_POLICY)
        resource = json_deep_copy(json);
    else
        resource = admitted_copy(kind, json, earlier, err);
    return resource != NULL ? object_new(resource, err) : NULL;
}
