#include "proto/kube/meta.h"

#include <string.h>

#include "proto/resource/kind.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"

char *kube_name(const struct kube_owner *owner, const char *component)
{
    return mem_format("%s-%s", warm_is_name(owner->lineage) ? owner->lineage : owner->name,
                      component);
}

/* clang-format off */
json_t *kube_selector(const struct kube_owner *owner, const char *component)
{
    if (warm_is_name(owner->lineage))
        return json_pack("{s:s, s:s}",
                         KUBE_LABEL_COMPONENT, component,
                         KUBE_LABEL_SANDBOX, owner->lineage);
    return json_pack("{s:s, s:s, s:s}",
                     KUBE_LABEL_COMPONENT, component,
                     KUBE_LABEL_CLAIM, owner->name,
                     KUBE_LABEL_CLAIM_UID, owner->uid);
}

json_t *kube_labels(const struct kube_owner *owner, const char *component)
{
    json_t *labels = kube_selector(owner, component);
    json_set_text(labels, KUBE_MANAGED_BY_LABEL, "berth");
    json_set_text(labels, KUBE_LABEL_LINEAGE, owner->lineage);
    return labels;
}

static json_t *own_labels(const struct kube_owner *owner, const char *component)
{
    json_t *labels = kube_labels(owner, component);
    if (owner->class_kind != NULL) {
        json_set_text(labels, KUBE_LABEL_WARM, KUBE_WARM_WAITING);
    } else if (warm_is_name(owner->lineage)) {
        json_set_text(labels, KUBE_LABEL_WARM, KUBE_WARM_ADOPTED);
        json_set_text(labels, KUBE_LABEL_CLAIM, owner->name);
        json_set_text(labels, KUBE_LABEL_CLAIM_UID, owner->uid);
    }
    return labels;
}

json_t *kube_object(const char *api_version, const char *kind, const struct kube_owner *owner,
                    const char *component, json_t *spec)
{
    AUTO(mem_free) char *name = kube_name(owner, component);
    bool claimed = owner->class_kind == NULL;
    json_t *reference = json_pack("{s:s, s:s, s:s, s:s, s:b, s:b}",
                                  "apiVersion", BERTH_API_VERSION,
                                  "kind", claimed ? kind_info(KIND_CLAIM)->name : owner->class_kind,
                                  "name", owner->name,
                                  "uid", owner->uid,
                                  "controller", true,
                                  "blockOwnerDeletion", claimed);
    json_t *metadata = json_pack("{s:s, s:s, s:o, s:[o]}",
                                 "name", name,
                                 "namespace", owner->namespace,
                                 "labels", own_labels(owner, component),
                                 "ownerReferences", reference);
    return json_pack("{s:s, s:s, s:o, s:o*}",
                     "apiVersion", api_version,
                     "kind", kind,
                     "metadata", metadata,
                     "spec", spec);
}
/* clang-format on */

const json_t *kube_at(const json_t *object, const char *part, const char *key)
{
    return json_object_get(json_object_get(object, part), key);
}

const char *kube_label(const json_t *object, const char *label)
{
    return json_get_text(kube_at(object, "metadata", "labels"), label);
}

const char *kube_annotation(const json_t *object, const char *annotation)
{
    return json_get_text(kube_at(object, "metadata", "annotations"), annotation);
}

const json_t *kube_condition(const json_t *object, const char *type)
{
    const json_t *conditions = kube_at(object, "status", "conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (text_equal(json_get_text(json_array_get(conditions, i), "type"), type))
            return json_array_get(conditions, i);
    return NULL;
}

char *kube_address(const char *ip, unsigned port)
{
    return strchr(ip, ':') != NULL ? mem_format("[%s]:%u", ip, port)
                                   : mem_format("%s:%u", ip, port);
}
