#include "proto/resource/admit.h"

#include <assert.h>

#include "proto/excerpt.h"
#include "proto/names.h"
#include "proto/nearest.h"
#include "proto/policy/policy.h"
#include "proto/resource/crd.h"
#include "proto/schema/schema.h"
#include "proto/yaml/read.h"
#include "runtime/base/text.h"

static const char metadata_schema[] = {
#include "proto/resource/metadata.yaml.inc"
};
static const char built_ins[] = {
#include "proto/resource/built_ins.yaml.inc"
};

/* What one call needs. Each schema is parsed when it is first wanted. */
struct gate {
    struct schema_checker checker;
    json_t *metadata;
    json_t *crds[KIND_COUNT];
};

static struct gate gate_open(char **pointer, struct berth_error *err)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(metadata_schema);
    return (struct gate){.checker = {.refusal = {err, pointer}},
                         .metadata = json_incref(json_array_get(documents, 0))};
}

static void gate_close(struct gate *gate)
{
    schema_checker_free(&gate->checker);
    json_decref(gate->metadata);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        json_decref(gate->crds[kind]);
}

static const json_t *gate_schema(struct gate *gate, enum kind kind)
{
    if (gate->crds[kind] == NULL) {
        gate->crds[kind] = crd_load(kind);
        json_t *properties = json_object_get(crd_schema(gate->crds[kind]), "properties");
        json_object_set(properties, "metadata", gate->metadata);
    }
    return crd_schema(gate->crds[kind]);
}

static int refuse_kind(const char *name, struct refusal refusal)
{
    const struct location field = {.key = "kind"};
    AUTO(strlist_free) struct strlist names = {0};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!kind_info(kind)->written_by_berth)
            strlist_add(&names, kind_info(kind)->name);
    }
    AUTO(mem_free) char *advice = nearest_hint(name != NULL ? name : "", &names);
    if (name == NULL)
        return location_refuse(refusal, &field, "is required; %s", advice);
    return location_refuse(refusal, &field, "unknown kind %s; %s", excerpt(name).text, advice);
}

static int identify(const json_t *resource, enum kind *kind, struct refusal refusal)
{
    if (!json_is_object(resource))
        return location_refuse(refusal, NULL,
                               "a resource is a mapping, with apiVersion, kind, metadata and spec");
    const char *name = json_get_text(resource, "kind");
    if (!kind_by_name(name, kind) || *kind >= KIND_VISIBLE_COUNT)
        return refuse_kind(name, refusal);
    if (kind_info(*kind)->written_by_berth)
        return location_refuse(refusal, &(struct location){.key = "kind"},
                               "berth writes each %s itself, when a sandbox is acquired", name);
    return 0;
}

static void drop_what_servers_write(json_t *resource)
{
    static const char *const written[] = {
        "uid",           "resourceVersion", "generation",        "creationTimestamp",
        "managedFields", "ownerReferences", "deletionTimestamp", "deletionGracePeriodSeconds",
        "selfLink",      "finalizers",
    };
    json_object_del(resource, "status");
    json_t *metadata = json_object_get(resource, "metadata");
    for (size_t i = 0; i < COUNT(written); i++)
        json_object_del(metadata, written[i]);
    json_t *annotations = json_object_get(metadata, "annotations");
    json_object_del(annotations, "kubectl.kubernetes.io/last-applied-configuration");
    if (json_is_object(annotations) && json_object_size(annotations) == 0)
        json_object_del(metadata, "annotations");
    if (text_equal(json_get_text(metadata, "namespace"), ""))
        json_object_del(metadata, "namespace");
}

/* Kubernetes has a rule for the keys of labels and annotations, which a schema cannot state. */
static int check_keys(json_t *resource, const char *map, struct refusal refusal)
{
    const struct location metadata = {.key = "metadata"}, field = {&metadata, .key = map};
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(json_object_get(resource, "metadata"), map), key, value) {
        if (!name_is_qualified(key))
            return location_refuse(refusal, &(struct location){&field, .key = key},
                                   "a key is NAME or DOMAIN/NAME, where a name has up to 63 "
                                   "letters, digits, and inner hyphens, underscores and dots");
    }
    return 0;
}

static int check(struct gate *gate, enum kind kind, json_t *resource)
{
    struct refusal refusal = gate->checker.refusal;
    const char *version = json_get_text(resource, "apiVersion");
    const struct location version_field = {.key = "apiVersion"};
    if (version != NULL && !text_equal(version, BERTH_API_VERSION))
        return location_refuse(refusal, &version_field, "must be " BERTH_API_VERSION ", not %s",
                               excerpt(version).text);
    /* What is missing comes last, since a misspelt field is the likelier fault. */
    if (schema_apply(&gate->checker, gate_schema(gate, kind), resource) < 0)
        return -1;
    if (check_keys(resource, "labels", refusal) < 0 ||
        check_keys(resource, "annotations", refusal) < 0)
        return -1;
    if (version == NULL)
        return location_refuse(refusal, &version_field, "is required; write " BERTH_API_VERSION);
    if (json_object_get(resource, "metadata") == NULL)
        return location_refuse(refusal, &(struct location){.key = "metadata"},
                               "is required, with the resource's name");
    return kind == KIND_POLICY ? policy_check(resource, refusal) : 0;
}

static int admit(struct gate *gate, json_t *resource)
{
    enum kind kind = KIND_COUNT;
    if (identify(resource, &kind, gate->checker.refusal) < 0)
        return -1;
    drop_what_servers_write(resource);
    int result = check(gate, kind, resource);

    json_t *metadata = json_object_get(resource, "metadata");
    const char *name = json_get_text(metadata, "name");
    if (result < 0 && name_is_dns_subdomain(name))
        berth_fail_context(gate->checker.refusal.err, "%s %s", kind_info(kind)->name, name);
    if (!kind_info(kind)->namespaced)
        json_object_del(metadata, "namespace");
    return result;
}

int resource_admit(json_t *resource, char **pointer, struct berth_error *err)
{
    AUTO(gate_close) struct gate gate = gate_open(pointer, err);
    return admit(&gate, resource);
}

int resource_admit_all(json_t *resources, char **pointer, struct berth_error *err)
{
    AUTO(mem_free) char *within = NULL;
    AUTO(gate_close) struct gate gate = gate_open(&within, err);
    for (size_t i = 0; i < json_array_size(resources); i++) {
        if (admit(&gate, json_array_get(resources, i)) == 0)
            continue;
        if (pointer != NULL)
            *pointer = mem_format("/%zu%s", i, within);
        return -1;
    }
    return 0;
}

json_t *resource_built_ins(void)
{
    json_t *resources = yaml_read_trusted(built_ins);
    int result = resource_admit_all(resources, NULL, NULL);
    assert(result == 0);
    return resources;
}

/* The registry once had only its first sandbox. A user who wants it so gives it a new generation.
 */
bool resource_is_outdated(const struct object *stored, const json_t *built_in)
{
    if (stored->kind != KIND_REGISTRY || stored->generation != 1)
        return false;
    const json_t *sandboxes = json_object_get(json_object_get(built_in, "spec"), "sandboxes");
    AUTO(json_drop)
    json_t *earlier = json_pack("{s:[O]}", "sandboxes", json_array_get(sandboxes, 0));
    return json_array_size(sandboxes) > 1 && json_equal(stored->spec, earlier);
}
