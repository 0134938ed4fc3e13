#include "proto/resource/condition.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

static struct condition *find(const struct conditions *set, const char *type)
{
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(set->items[i].type, type))
            return &set->items[i];
    return NULL;
}

const struct condition *conditions_find(const struct conditions *set, const char *type)
{
    return find(set, type);
}

bool conditions_set(struct conditions *set, const char *type, bool holds, const char *reason,
                    const char *message, int64_t now_ms)
{
    struct condition *item = find(set, type);
    if (item == NULL) {
        set->items = mem_resize(set->items, set->count + 1, sizeof *set->items);
        item = &set->items[set->count++];
        *item = (struct condition){.type = mem_strdup(type), .holds = !holds};
    }
    if (item->holds == holds && text_equal(item->reason, reason) &&
        text_equal(item->message, message))
        return false;

    if (item->holds != holds)
        item->since_ms = now_ms;
    item->holds = holds;
    mem_set(&item->reason, reason);
    mem_set(&item->message, message);
    return true;
}

static void condition_free(struct condition *item)
{
    free(item->type);
    free(item->reason);
    free(item->message);
}

bool conditions_remove(struct conditions *set, const char *type)
{
    struct condition *item = find(set, type);
    if (item == NULL)
        return false;
    condition_free(item);
    set->count--;
    memmove(item, item + 1, (size_t)(set->items + set->count - item) * sizeof *item);
    return true;
}

void conditions_free(struct conditions *set)
{
    for (size_t i = 0; i < set->count; i++)
        condition_free(&set->items[i]);
    free(set->items);
    *set = (struct conditions){0};
}

json_t *conditions_encode(const struct conditions *set)
{
    json_t *array = json_array();
    for (size_t i = 0; i < set->count; i++) {
        const struct condition *item = &set->items[i];
        json_t *json = json_object();
        json_set_text(json, "type", item->type);
        json_set_text(json, "status", item->holds ? "True" : "False");
        json_set_text(json, "reason", item->reason);
        json_set_text(json, "message", item->message);
        json_set_text(json, "lastTransitionTime", timestamp_format_seconds(item->since_ms).text);
        json_array_append_new(array, json);
    }
    return array;
}

void conditions_decode(const json_t *array, struct conditions *set)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *json = json_array_get(array, i);
        const char *type = json_get_text(json, "type");
        int64_t since_ms = 0;
        timestamp_parse(json_get_text(json, "lastTransitionTime"), &since_ms);
        if (type != NULL)
            conditions_set(set, type, text_equal(json_get_text(json, "status"), "True"),
                           json_get_text(json, "reason"), json_get_text(json, "message"), since_ms);
    }
}

bool conditions_merge(struct conditions *set, const struct conditions *more, int64_t now_ms)
{
    bool changed = false;
    for (size_t i = 0; i < more->count; i++) {
        const struct condition *item = &more->items[i];
        changed |=
            conditions_set(set, item->type, item->holds, item->reason, item->message, now_ms);
    }
    return changed;
}
