#include "proto/resource/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "proto/digest.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    REVISION_DIGITS = 16
};

const struct class_set *class_set_new(const struct sandbox_class *const *classes, size_t count)
{
    struct class_set *set = mem_zalloc(sizeof *set);
    set->classes = mem_array(count, sizeof *set->classes);
    for (; set->count < count; set->count++)
        set->classes[set->count] = class_hold(classes[set->count]);
    return set;
}

const struct class_set *class_set_hold(const struct class_set *set)
{
    refs_hold(&set->refs);
    return set;
}

void class_set_drop(const struct class_set **set)
{
    struct class_set *held = mem_take(set);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    for (size_t i = 0; i < held->count; i++)
        class_drop(&held->classes[i]);
    free(held->classes);
    free(held);
}

const struct sandbox_class *class_set_find(const struct class_set *set, enum kind kind,
                                           const char *namespace, const char *name)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct object *object = set->classes[i]->object;
        if (object->kind == kind && text_equal(object->name, name) &&
            (!kind_info(kind)->namespaced || text_equal(object->namespace, namespace)))
            return set->classes[i];
    }
    return NULL;
}

static void find_problem(struct catalog_entry *entry)
{
    const struct registry_sandbox *sandbox = entry->sandbox;
    if (entry->class == NULL) {
        berth_fail(&entry->problem, BERTH_REASON_CLASS_NOT_FOUND,
                   "sandbox %s names the %s %s, which does not exist", sandbox->name,
                   kind_info(sandbox->class_kind)->name, sandbox->class_name);
        return;
    }
    for (size_t i = 0; i < sandbox->handler_count; i++) {
        const struct registry_handler *handler = &sandbox->handlers[i];
        if (class_find_port(entry->class, handler->port) == NULL)
            berth_fail(&entry->problem, BERTH_REASON_PORT_NOT_FOUND,
                       "handler %s of sandbox %s is on the port %s, which the class %s lacks",
                       handler->name, sandbox->name, handler->port, sandbox->class_name);
    }
}

static char *revision_of(const json_t *declaration, const struct sandbox_class *class)
{
    AUTO(mem_free) char *text = json_dumps(declaration, JSON_COMPACT | JSON_SORT_KEYS);
    const char *parts[] = {text, class != NULL ? class->revision : ""};
    return digest_hex(parts, COUNT(parts), REVISION_DIGITS);
}

const struct catalog *catalog_resolve(const struct tool_registry *registry,
                                      const struct class_set *classes)
{
    const json_t *declarations = json_object_get(registry->object->spec, "sandboxes");
    struct catalog *catalog = mem_zalloc(sizeof *catalog);
    catalog->registry = registry_hold(registry);
    catalog->count = registry->sandbox_count;
    catalog->entries = mem_array(catalog->count, sizeof *catalog->entries);
    for (size_t i = 0; i < catalog->count; i++) {
        struct catalog_entry *entry = &catalog->entries[i];
        entry->sandbox = &registry->sandboxes[i];
        entry->class =
            class_hold(class_set_find(classes, entry->sandbox->class_kind,
                                      registry->object->namespace, entry->sandbox->class_name));
        entry->revision = revision_of(json_array_get(declarations, i), entry->class);
        find_problem(entry);
    }
    return catalog;
}

const struct catalog *catalog_hold(const struct catalog *catalog)
{
    if (catalog != NULL)
        refs_hold(&catalog->refs);
    return catalog;
}

void catalog_drop(const struct catalog **catalog)
{
    struct catalog *held = mem_take(catalog);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    for (size_t i = 0; i < held->count; i++) {
        class_drop(&held->entries[i].class);
        berth_error_clear(&held->entries[i].problem);
        free(held->entries[i].revision);
    }
    registry_drop(&held->registry);
    free(held->entries);
    free(held);
}

bool handle_is_of(const char *handle, const char *sandbox)
{
    return text_starts_with(handle, sandbox) && handle[strlen(sandbox)] == '/';
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *handle)
{
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++)
        if (handle_is_of(handle, catalog->entries[i].sandbox->name))
            return &catalog->entries[i];
    return NULL;
}
