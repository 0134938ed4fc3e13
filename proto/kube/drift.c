#include "proto/kube/drift.h"

#include <inttypes.h>

#include "proto/kube/meta.h"
#include "runtime/base/text.h"

static bool is_kind(const json_t *object, const char *kind)
{
    return text_equal(json_get_text(object, "kind"), kind);
}

static char *generation_of(const json_t *object, int64_t later)
{
    return mem_format("%" PRId64,
                      json_get_int(json_object_get(object, "metadata"), "generation", 0) + later);
}

/* Whether `found` has each member of `wanted`. */
static bool has_members(const json_t *found, const json_t *wanted)
{
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)wanted, key, value)
        if (!json_equal(json_object_get(found, key), value))
            return false;
    return true;
}

static bool is_spec_intact(const json_t *found, const json_t *wanted)
{
    const json_t *spec = json_object_get(found, "spec");
    if (is_kind(wanted, "NetworkPolicy"))
        return json_equal(spec, json_object_get(wanted, "spec"));
    if (is_kind(wanted, "Service"))
        return has_members(spec, json_object_get(wanted, "spec")) &&
               json_object_get(spec, "externalIPs") == NULL;

    AUTO(mem_free) char *generation = generation_of(found, 0);
    return text_equal(kube_annotation(found, KUBE_ANNOTATION_GENERATION), generation) &&
           text_equal(kube_annotation(found, KUBE_ANNOTATION_SHAPE),
                      kube_annotation(wanted, KUBE_ANNOTATION_SHAPE));
}

bool kube_is_intact(const json_t *found, const json_t *wanted)
{
    return has_members(kube_at(found, "metadata", "labels"),
                       kube_at(wanted, "metadata", "labels")) &&
           json_equal(kube_at(found, "metadata", "ownerReferences"),
                      kube_at(wanted, "metadata", "ownerReferences")) &&
           is_spec_intact(found, wanted);
}

json_t *kube_mended(const json_t *found, const json_t *wanted)
{
    json_t *mended = json_deep_copy(wanted);
    json_t *metadata = json_object_get(mended, "metadata");
    json_t *theirs = json_deep_copy(json_object_get(found, "metadata"));
    json_object_update_recursive(theirs, metadata);
    json_object_set_new(mended, "metadata", theirs);
    if (is_spec_intact(found, wanted)) {
        json_object_set_new(mended, "spec", json_deep_copy(json_object_get(found, "spec")));
        json_object_update(json_object_get(theirs, "annotations"),
                           (json_t *)kube_at(found, "metadata", "annotations"));
        return mended;
    }

    /* This very change of an annotation is what raises the generation, and by one. */
    if (is_kind(wanted, "Deployment")) {
        AUTO(mem_free) char *next = generation_of(found, 1);
        json_set_text(json_object_get(theirs, "annotations"), KUBE_ANNOTATION_GENERATION, next);
    }
    return mended;
}
