#include "proto/cel/collection.h"

#include <math.h>

#include "proto/cel/url.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct cel_value cel_from_json(const struct cel_run *run, const json_t *json)
{
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        return (struct cel_value){CEL_MAP, .is_json = true, .json = json};
    case JSON_ARRAY:
        return (struct cel_value){CEL_LIST, .is_json = true, .json = json};
    case JSON_STRING:
        return cel_string((struct cel_text){json_string_value(json), json_string_length(json)});
    case JSON_INTEGER:
        return run->input.numbers_are_doubles ? cel_double(json_number_value(json))
                                              : cel_int(json_integer_value(json));
    case JSON_REAL:
        return cel_double(json_real_value(json));
    case JSON_NULL:
        return (struct cel_value){.kind = CEL_NULL};
    default:
        return cel_bool(json_is_true(json));
    }
}

size_t cel_count(struct cel_value collection)
{
    if (!collection.is_json)
        return collection.items.count;
    return collection.kind == CEL_LIST ? json_array_size(collection.json)
                                       : json_object_size(collection.json);
}

struct cel_value cel_item(const struct cel_run *run, struct cel_value list, size_t index)
{
    return list.is_json ? cel_from_json(run, json_array_get(list.json, index))
                        : list.items.values[index];
}

bool cel_lookup(struct cel_run *run, struct cel_value map, struct cel_value key,
                struct cel_value *out)
{
    if (map.is_json) {
        if (key.kind != CEL_STRING || !cel_spend_bytes(run, key.text.length))
            return false;
        const json_t *member = json_object_getn(map.json, key.text.bytes, key.text.length);
        if (member != NULL)
            *out = cel_from_json(run, member);
        return member != NULL;
    }
    for (size_t i = 0; i < map.items.count && cel_spend(run, 1); i++) {
        if (cel_equal(run, map.items.values[2 * i], key)) {
            *out = map.items.values[2 * i + 1];
            return true;
        }
    }
    return false;
}

static void next_member(const struct cel_run *run, struct cel_cursor *cursor)
{
    json_t *object = (json_t *)cursor->over.json; /* jansson iterates over no const object. */
    void *member = cursor->member == NULL ? json_object_iter(object)
                                          : json_object_iter_next(object, cursor->member);
    cursor->member = member;
    cursor->item = cel_string(
        (struct cel_text){json_object_iter_key(member), json_object_iter_key_len(member)});
    cursor->mapped = cel_from_json(run, json_object_iter_value(member));
}

bool cel_next(struct cel_run *run, struct cel_cursor *cursor)
{
    if (cursor->visited == cel_count(cursor->over) || !cel_spend(run, 1))
        return false;
    size_t index = cursor->visited++;
    if (cursor->over.kind == CEL_LIST) {
        cursor->item = cel_item(run, cursor->over, index);
    } else if (cursor->over.is_json) {
        next_member(run, cursor);
    } else {
        cursor->item = cursor->over.items.values[2 * index];
        cursor->mapped = cursor->over.items.values[2 * index + 1];
    }
    return true;
}

static __int128 widen(struct cel_value whole)
{
    return whole.kind == CEL_INT ? (__int128)whole.integer : (__int128)whole.natural;
}

static bool compare_numbers(struct cel_value a, struct cel_value b, int *order)
{
    if (a.kind != CEL_DOUBLE && b.kind != CEL_DOUBLE) {
        *order = ORDER(widen(a), widen(b));
        return true;
    }
    double x = cel_number_as_double(a);
    double y = cel_number_as_double(b);
    *order = ORDER(x, y);
    return !isunordered(x, y);
}

bool cel_compare(struct cel_run *run, struct cel_value a, struct cel_value b, int *order)
{
    if (cel_is_number(a) && cel_is_number(b))
        return compare_numbers(a, b, order);
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case CEL_BOOL:
        *order = ORDER(a.boolean, b.boolean);
        return true;
    case CEL_STRING:
    case CEL_BYTES:
        *order = cel_text_order(a.text, b.text);
        return cel_spend_bytes(run, a.text.length < b.text.length ? a.text.length : b.text.length);
    case CEL_DURATION:
        *order = ORDER(a.integer, b.integer);
        return true;
    case CEL_TIMESTAMP:
        *order = a.time.seconds != b.time.seconds ? ORDER(a.time.seconds, b.time.seconds)
                                                  : ORDER(a.time.nanos, b.time.nanos);
        return true;
    default:
        return false;
    }
}

static bool texts_equal(struct cel_run *run, struct cel_text a, struct cel_text b)
{
    return a.length == b.length && cel_spend_bytes(run, a.length) && cel_text_equal(a, b);
}

static bool lists_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    for (struct cel_cursor at = {.over = a}; cel_next(run, &at);) {
        if (!cel_equal(run, at.item, cel_item(run, b, at.visited - 1)))
            return false;
    }
    return true;
}

static bool maps_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    for (struct cel_cursor at = {.over = a}; cel_next(run, &at);) {
        struct cel_value other;
        if (!cel_lookup(run, b, at.item, &other) || !cel_equal(run, at.mapped, other))
            return false;
    }
    return true;
}

bool cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (a.kind != b.kind && !(cel_is_number(a) && cel_is_number(b)))
        return false;
    int order;
    switch (a.kind) {
    case CEL_NULL:
        return true;
    case CEL_STRING:
    case CEL_BYTES:
        return texts_equal(run, a.text, b.text);
    case CEL_LIST:
        return cel_count(a) == cel_count(b) && lists_equal(run, a, b);
    case CEL_MAP:
        return cel_count(a) == cel_count(b) && maps_equal(run, a, b);
    case CEL_TYPE:
        return a.type == b.type;
    case CEL_OPTIONAL:
        return a.held == NULL || b.held == NULL ? a.held == b.held
                                                : cel_equal(run, *a.held, *b.held);
    case CEL_URL:
        return texts_equal(run, a.url->scheme, b.url->scheme) &&
               texts_equal(run, a.url->after_scheme, b.url->after_scheme);
    case CEL_QUANTITY:
        return a.real == b.real;
    default:
        return cel_compare(run, a, b, &order) && order == 0;
    }
}
