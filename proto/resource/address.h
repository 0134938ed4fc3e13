/* Where a sandbox's ports answer. The zero value is an empty list. */
#pragma once

#include "runtime/base/json.h"

struct address {
    char *name;    /* Of the class's port. */
    char *address; /* unix:PATH, IP:PORT, or the URL of a relay. */
};

struct addresses {
    struct address *items;
    size_t count;
};

void addresses_add(struct addresses *list, const char *name, const char *address);
void addresses_add_all(struct addresses *list, const struct addresses *more);
const char *addresses_find(const struct addresses *list, const char *name); /* Or NULL. */
bool addresses_equal(const struct addresses *a, const struct addresses *b);
void addresses_free(struct addresses *list);

json_t *addresses_encode(const struct addresses *list); /* [{name, address}] */
void addresses_decode(const json_t *array, struct addresses *list);
