#include "proto/cedar/value.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

enum {
    BYTES_PER_STEP = 64
};

static uint32_t saturate(uint64_t weight)
{
    return weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
}

struct cedar_value cedar_number(enum cedar_type type, int64_t number)
{
    return (struct cedar_value){.type = type, .number = number};
}

struct cedar_value cedar_bool(bool truth)
{
    return cedar_number(CEDAR_BOOL, truth);
}

struct cedar_value cedar_text(enum cedar_type type, const char *bytes, size_t length)
{
    return (struct cedar_value){type, saturate(length / BYTES_PER_STEP), length, .bytes = bytes};
}

struct cedar_value cedar_error(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    size_t length = strlen(message);
    return cedar_text(CEDAR_ERROR, arena_copy(arena, message, length), length);
}

struct cedar_value cedar_pair(struct arena *arena, enum cedar_type type, struct cedar_value first,
                              struct cedar_value second)
{
    struct cedar_value *items = arena_alloc(arena, 2 * sizeof *items);
    items[0] = first;
    items[1] = second;
    return cedar_collection(type, items, 2);
}

int cedar_compare(const struct cedar_value *a, const struct cedar_value *b)
{
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    if (a->type & CEDAR_NUMBERS)
        return (a->number > b->number) - (a->number < b->number);
    if (a->type & CEDAR_TEXTS)
        return memcmp(a->bytes, b->bytes, a->count);
    int order = 0;
    for (size_t i = 0; order == 0 && i < a->count; i++)
        order = cedar_compare(&a->items[i], &b->items[i]);
    return order;
}

static int by_value(const void *a, const void *b)
{
    return cedar_compare(a, b);
}

static int by_name(const void *name, const void *field)
{
    return cedar_compare(name, ((const struct cedar_value *)field)->items);
}

/* Returns how many are left. */
static size_t sort_uniquely(struct cedar_value *items, size_t count)
{
    qsort(items, count, sizeof *items, by_value);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (cedar_compare(&items[kept - 1], &items[i]) != 0)
            items[kept++] = items[i];
    return kept;
}

struct cedar_value cedar_collection(enum cedar_type type, struct cedar_value *items, size_t count)
{
    if (type & (CEDAR_SET | CEDAR_RECORD) && count > 1)
        count = sort_uniquely(items, count);
    uint64_t weight = count;
    for (size_t i = 0; i < count; i++)
        weight += items[i].weight;
    return (struct cedar_value){type, saturate(weight), count, .items = items};
}

bool cedar_set_has(struct cedar_value set, const struct cedar_value *item)
{
    return set.count > 0 && bsearch(item, set.items, set.count, sizeof *item, by_value) != NULL;
}

const struct cedar_value *cedar_record_get(struct cedar_value record, struct cedar_value name)
{
    if (record.count == 0)
        return NULL;
    const struct cedar_value *field =
        bsearch(&name, record.items, record.count, sizeof name, by_name);
    return field != NULL ? &field->items[1] : NULL;
}

const char *cedar_type_name(enum cedar_type types)
{
    static const char *const names[] = {
        "a boolean", "a long",        "a decimal", "a datetime", "a duration",
        "a string",  "an IP address", "an entity", "a set",      "a record",
    };
    return names[__builtin_ctz(types)];
}

bool cedar_is_action(struct cedar_value entity)
{
    const char *type = entity.items[0].bytes;
    return text_equal(type, "Action") || text_ends_with(type, "::Action");
}
