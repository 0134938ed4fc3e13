#include "proto/resource/manifest.h"

#include <stdlib.h>

#include "proto/excerpt.h"
#include "proto/resource/admit.h"
#include "proto/yaml/read.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

struct manifest {
    const char *name;
    struct yaml_documents documents;
    json_t *resources; /* Those of each document in turn. */
};

static void manifest_free(struct manifest *manifest)
{
    yaml_documents_free(&manifest->documents);
    json_decref(manifest->resources);
}

/* The items of a List, a SandboxClassList or the like, or a bare {"items": [...]}. Or NULL. */
static json_t *list_items(const json_t *document)
{
    const char *kind = json_get_text(document, "kind");
    json_t *items = json_object_get(document, "items");
    return json_is_array(items) && (kind == NULL || text_ends_with(kind, "List")) ? items : NULL;
}

/* Puts the file and line before a refusal of the resource at `index`. */
static int locate(const struct manifest *manifest, size_t index, const char *pointer,
                  struct berth_error *err)
{
    const struct yaml_document *document = manifest->documents.items;
    for (;; document++) {
        const json_t *items = list_items(document->value);
        size_t count = items != NULL ? json_array_size(items) : 1;
        if (index < count)
            break;
        index -= count;
    }
    AUTO(mem_free)
    char *whole = list_items(document->value) != NULL ? mem_format("/items/%zu%s", index, pointer)
                                                      : mem_strdup(pointer);
    return berth_fail_context(err, "%s:%zu", manifest->name, yaml_line(document, whole));
}

static void offer_namespace(const struct manifest *manifest, const char *namespace)
{
    for (size_t i = 0; i < json_array_size(manifest->resources); i++) {
        json_t *metadata = json_object_get(json_array_get(manifest->resources, i), "metadata");
        const json_t *own = json_object_get(metadata, "namespace");
        if (own == NULL || json_is_null(own) || text_equal(json_string_value(own), ""))
            json_object_set_new(metadata, "namespace", json_text(namespace));
    }
}

static int admit(const struct manifest *manifest, struct berth_error *err)
{
    AUTO(mem_free) char *pointer = NULL;
    if (resource_admit_all(manifest->resources, &pointer, err) == 0)
        return 0;
    char *within;
    size_t index = strtoul(pointer + 1, &within, 10);
    return locate(manifest, index, within, err);
}

/* Each resource is in `namespace`, if that is given, and is there once. */
static int check_names(const struct manifest *manifest, const char *namespace,
                       struct berth_error *err)
{
    AUTO(map_free) struct map seen = {0};
    for (size_t i = 0; i < json_array_size(manifest->resources); i++) {
        json_t *resource = json_array_get(manifest->resources, i);
        const json_t *metadata = json_object_get(resource, "metadata");
        const char *kind = json_get_text(resource, "kind");
        const char *name = json_get_text(metadata, "name");
        const char *own = json_get_text(metadata, "namespace");
        if (namespace != NULL && own != NULL && !text_equal(own, namespace)) {
            berth_fail(err, BERTH_REASON_BAD_REQUEST,
                       "%s %s: metadata.namespace: is \"%s\", but the command asks for %s", kind,
                       name, own, excerpt(namespace).text);
            return locate(manifest, i, "/metadata/namespace", err);
        }
        AUTO(mem_free) char *key = mem_format("%s/%s/%s", kind, own != NULL ? own : "", name);
        if (map_get(&seen, key) != NULL) {
            berth_fail(err, BERTH_REASON_BAD_REQUEST,
                       "%s %s: metadata.name: is in this file twice; rename or remove one", kind,
                       name);
            return locate(manifest, i, "/metadata/name", err);
        }
        map_put(&seen, key, resource);
    }
    return 0;
}

int manifest_read(const char *name, const char *bytes, size_t length, const char *namespace,
                  json_t *out, struct berth_error *err)
{
    AUTO(manifest_free) struct manifest manifest = {.name = name, .resources = json_array()};
    if (yaml_read(name, bytes, length, &manifest.documents, err) < 0)
        return -1;
    for (size_t i = 0; i < manifest.documents.count; i++) {
        json_t *document = manifest.documents.items[i].value;
        if (list_items(document) != NULL)
            json_array_extend(manifest.resources, list_items(document));
        else
            json_array_append(manifest.resources, document);
    }
    if (namespace != NULL)
        offer_namespace(&manifest, namespace);
    if (admit(&manifest, err) < 0 || check_names(&manifest, namespace, err) < 0)
        return -1;
    return json_array_extend(out, manifest.resources);
}
