#include "proto/resource/address.h"

#include <stdlib.h>

#include "runtime/base/text.h"

void addresses_add(struct addresses *list, const char *name, const char *address)
{
    list->items = mem_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct address){mem_strdup(name), mem_strdup(address)};
}

void addresses_add_all(struct addresses *list, const struct addresses *more)
{
    for (size_t i = 0; i < more->count; i++)
        addresses_add(list, more->items[i].name, more->items[i].address);
}

const char *addresses_find(const struct addresses *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return list->items[i].address;
    return NULL;
}

bool addresses_equal(const struct addresses *a, const struct addresses *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!text_equal(addresses_find(b, a->items[i].name), a->items[i].address))
            return false;
    return a->count == b->count;
}

void addresses_free(struct addresses *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].address);
    }
    free(list->items);
    *list = (struct addresses){0};
}

json_t *addresses_encode(const struct addresses *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        json_t *item = json_object();
        json_set_text(item, "name", list->items[i].name);
        json_set_text(item, "address", list->items[i].address);
        json_array_append_new(array, item);
    }
    return array;
}

void addresses_decode(const json_t *array, struct addresses *list)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = json_get_text(json_array_get(array, i), "name");
        const char *address = json_get_text(json_array_get(array, i), "address");
        if (name != NULL && address != NULL)
            addresses_add(list, name, address);
    }
}
