/* Reading lists and maps, whether an expression built them or they lie in the bindings; and
 * comparing values. */
#pragma once

#include "proto/cel/run.h"

struct cel_value cel_from_json(const struct cel_run *run, const json_t *json);

size_t cel_count(struct cel_value collection);
struct cel_value cel_item(const struct cel_run *run, struct cel_value list, size_t index);
bool cel_lookup(struct cel_run *run, struct cel_value map, struct cel_value key,
                struct cel_value *out);

/* Visits a list's items or a map's keys, at a step each, and ends early past a limit:
 *     for (struct cel_cursor at = {.over = list}; cel_next(run, &at);) */
struct cel_cursor {
    struct cel_value over;
    struct cel_value item;   /* Or key. */
    struct cel_value mapped; /* The key's value. */
    size_t visited;
    void *member;
};
bool cel_next(struct cel_run *run, struct cel_cursor *cursor);

/* Numbers are equal across their types; other values of different types never are. */
bool cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b);
/* Sets *order as strcmp would. False if the two have no order. */
bool cel_compare(struct cel_run *run, struct cel_value a, struct cel_value b, int *order);
