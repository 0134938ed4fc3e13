#include "proto/kubeapi/ledger.h"

#include <stdlib.h>

#include "proto/kubeapi/answer.h"
#include "runtime/base/text.h"

struct entry {
    json_t *object;
    uint64_t version;
    bool gone;   /* It is deleted, and the watch has yet to say so. */
    bool listed; /* By the list that is being taken in. */
};

static char *key_of(const char *namespace, const char *name)
{
    return mem_format("%s/%s", namespace != NULL ? namespace : "", name);
}

static char *key_for(const json_t *object)
{
    return key_of(kube_meta(object, "namespace"), kube_meta(object, "name"));
}

static void tell(const struct ledger *ledger, const json_t *was, const json_t *now)
{
    if (ledger->changed != NULL)
        ledger->changed(ledger->user, was, now);
}

static void bury(const struct ledger *ledger, struct entry *entry)
{
    AUTO(json_drop) json_t *was = json_incref(entry->object);
    bool known = entry->gone;
    entry->gone = true;
    if (!known)
        tell(ledger, was, NULL);
}

static void forget(struct ledger *ledger, const char *key)
{
    AUTO(mem_free) struct entry *entry = map_remove(&ledger->entries, key);
    bury(ledger, entry);
    json_decref(entry->object);
}

static bool is_same(const struct entry *entry, const char *uid)
{
    return text_equal(kube_meta(entry->object, "uid"), uid);
}

static struct entry *put(struct ledger *ledger, json_t *object)
{
    AUTO(mem_free) char *key = key_for(object);
    struct entry *entry = map_get(&ledger->entries, key);
    if (entry == NULL) {
        entry = mem_zalloc(sizeof *entry);
        entry->gone = true;
        map_put(&ledger->entries, key, entry);
    } else if (kube_version(object) <= entry->version ||
               (entry->gone && is_same(entry, kube_meta(object, "uid")))) {
        return entry;
    } else if (!is_same(entry, kube_meta(object, "uid"))) {
        bury(ledger, entry);
    }
    AUTO(json_drop) json_t *was = entry->object;
    bool is_new = entry->gone;
    *entry = (struct entry){json_incref(object), .version = kube_version(object)};
    tell(ledger, is_new ? NULL : was, object);
    return entry;
}

void ledger_take_list(struct ledger *ledger, const json_t *items, uint64_t version)
{
    bool rewound = version < ledger->position; /* The cluster was restored from a backup. */
    ledger->position = version;
    map_each(each, &ledger->entries) {
        struct entry *entry = each->value;
        entry->listed = false;
        if (rewound)
            entry->version = 0;
    }
    for (size_t i = 0; i < json_array_size(items); i++)
        put(ledger, json_array_get(items, i))->listed = true;
    map_each(each, &ledger->entries) {
        const struct entry *entry = each->value;
        if (!entry->listed && entry->version <= version)
            forget(ledger, each->key);
    }
}

void ledger_take_event(struct ledger *ledger, json_t *object, bool deleted)
{
    ledger->position = kube_version(object);
    if (!deleted) {
        put(ledger, object);
        return;
    }
    AUTO(mem_free) char *key = key_for(object);
    const struct entry *entry = map_get(&ledger->entries, key);
    if (entry != NULL && entry->version <= ledger->position)
        forget(ledger, key);
}

void ledger_note(struct ledger *ledger, json_t *object)
{
    if (kube_meta(object, "name") != NULL && kube_version(object) > ledger->position)
        put(ledger, object);
}

static struct entry *find(const struct ledger *ledger, const char *namespace, const char *name)
{
    AUTO(mem_free) char *key = key_of(namespace, name);
    return map_get(&ledger->entries, key);
}

void ledger_note_gone(struct ledger *ledger, const char *namespace, const char *name,
                      const char *uid)
{
    struct entry *entry = find(ledger, namespace, name);
    if (entry != NULL && is_same(entry, uid))
        bury(ledger, entry);
}

const json_t *ledger_get(const struct ledger *ledger, const char *namespace, const char *name)
{
    const struct entry *entry = find(ledger, namespace, name);
    return entry != NULL && !entry->gone ? entry->object : NULL;
}

void ledger_each(const struct ledger *ledger, void (*visit)(void *context, const json_t *object),
                 void *context)
{
    map_each(each, &ledger->entries) {
        const struct entry *entry = each->value;
        if (!entry->gone)
            visit(context, entry->object);
    }
}

void ledger_free(struct ledger *ledger)
{
    map_each(each, &ledger->entries) {
        json_decref(((struct entry *)each->value)->object);
        free(each->value);
    }
    map_free(&ledger->entries);
}
