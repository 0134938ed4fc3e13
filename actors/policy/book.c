#include "actors/policy/book.h"

#include <stdlib.h>

#include "proto/policy/url_tools.h"
#include "proto/resource/admit.h"
#include "runtime/io/zoneinfo.h"

struct entry {
    const struct object *object; /* The version that was compiled. */
    struct tool_policy policy;
};

static void entries_free(struct map *entries)
{
    map_each(at, entries) {
        struct entry *entry = at->value;
        policy_free(&entry->policy);
        object_drop(&entry->object);
        free(entry);
    }
    map_free(entries);
}

static void chapters_free(struct map *chapters)
{
    map_each(at, chapters) {
        struct chapter *chapter = at->value;
        free(chapter->policies);
        map_free(&chapter->registries);
        map_free(&chapter->runtimes);
        free(chapter);
    }
    map_free(chapters);
}

static struct chapter *open_chapter(struct book *book, const char *namespace)
{
    struct chapter *chapter = map_get(&book->chapters, namespace);
    if (chapter == NULL) {
        chapter = mem_zalloc(sizeof *chapter);
        map_put(&book->chapters, namespace, chapter);
    }
    return chapter;
}

/* A cluster stores what does not compile, and its schema may be older or newer than ours. */
static void compile(const struct object *object, struct tool_policy *policy)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *copy = object_skeleton(KIND_POLICY, object->namespace, object->name);
    json_object_set_new(copy, "spec", json_deep_copy(object->spec));
    if (resource_admit(copy, NULL, &err) < 0)
        policy_reject(object->json, &err, policy);
    else
        policy_compile(object->json, zoneinfo_read, policy, NULL);
}

/* Takes it from `old` if it can. */
static const struct tool_policy *enter(struct book *book, struct map *old,
                                       const struct object *object)
{
    AUTO(mem_free) char *key = object_path(object->namespace, object->name);
    struct entry *entry = map_get(old, key);
    if (entry != NULL && object_same_spec(entry->object, object)) {
        map_remove(old, key);
    } else {
        entry = mem_zalloc(sizeof *entry);
        entry->object = object_hold(object);
        compile(object, &entry->policy);
    }
    map_put(&book->entries, key, entry);
    return &entry->policy;
}

void book_revise(struct book *book, const struct object *const *objects, size_t count)
{
    AUTO(book_free) struct book old = *book;
    *book = (struct book){0};
    for (size_t i = 0; i < count; i++) {
        const struct object *object = objects[i];
        struct chapter *chapter = open_chapter(book, object->namespace);
        if (object->kind == KIND_POLICY) {
            chapter->policies =
                mem_resize(chapter->policies, chapter->count + 1, sizeof *chapter->policies);
            chapter->policies[chapter->count++] = enter(book, &old.entries, object);
        } else {
            map_put(object->kind == KIND_REGISTRY ? &chapter->registries : &chapter->runtimes,
                    object->name, (void *)object);
        }
    }
}

void book_free(struct book *book)
{
    chapters_free(&book->chapters);
    entries_free(&book->entries);
}

const struct chapter *book_chapter(const struct book *book, const char *namespace)
{
    static const struct chapter empty;
    const struct chapter *chapter = map_get(&book->chapters, namespace);
    return chapter != NULL ? chapter : &empty;
}

/* Callers from outside may name a registry that berth lacks, so both faults can matter at once. */
static void warn(const struct chapter *chapter, const struct tool_policy *policy,
                 struct conditions *conditions)
{
    const struct object *object =
        policy->registry != NULL ? map_get(&chapter->registries, policy->registry) : NULL;
    AUTO(registry_drop)
    const struct tool_registry *registry = object != NULL ? registry_decode(object, NULL) : NULL;
    AUTO(strlist_free) struct strlist missed = {0};
    url_tools_missed(policy, registry, &missed);

    AUTO(strlist_free) struct strlist faults = {0};
    AUTO(mem_free) char *names = strlist_join(&missed, ", ");
    if (missed.count > 0)
        strlist_addf(&faults,
                     "it selects some tools that take a URL, but not %s; add those to "
                     "selector.tools, or leave them out of the registry's allowlist",
                     names);
    if (object == NULL && policy->registry != NULL)
        strlist_addf(&faults,
                     "its namespace has no ToolRegistry named %s, so it judges none of "
                     "berth's own calls; check selector.registry",
                     policy->registry);
    AUTO(mem_free) char *message = strlist_join(&faults, "; also, ");
    if (faults.count > 0)
        conditions_set(conditions, "Warning", true,
                       missed.count > 0 ? "URLToolsNotSelected" : "UnknownRegistry", message, 0);
}

void book_review(const struct book *book, const struct object *policy,
                 struct conditions *conditions)
{
    AUTO(mem_free) char *key = object_path(policy->namespace, policy->name);
    const struct entry *entry = map_get(&book->entries, key);
    const char *fault = entry->policy.compile_error.message;
    if (fault == NULL) {
        conditions_set(conditions, "Compiled", true, "Compiled", "it is in force", 0);
    } else {
        AUTO(mem_free) char *message = mem_format("%s; it denies all that it selects", fault);
        conditions_set(conditions, "Compiled", false, "CompileFailed", message, 0);
    }
    warn(book_chapter(book, policy->namespace), &entry->policy, conditions);
}
