/* The parts of the recipe `bwrap` that other recipes are made of. */
#pragma once

#include "tools/spawner/bwrap/filter.h"
#include "tools/spawner/bwrap/view.h"

/* A recipe's state. */
struct confinement {
    struct buf filter;
    struct stage stage;
};

struct confinement *confinement_prepare(enum filter_kind kind, struct berth_error *err);
void confinement_release(void *state);

/* Adds what is a recipe's own to a view that is otherwise whole, and to the first process's
 * arguments. `variables` is the sandbox's environment. */
typedef int bwrap_furnish_fn(struct view *view, const struct launch *launch,
                             const struct strlist *variables, struct strlist *args,
                             struct berth_error *err);

int bwrap_exec(const struct confinement *confinement, const struct launch *launch,
               bwrap_furnish_fn *furnish, struct berth_error *err);
struct record bwrap_parse_record(const char *text);
void bwrap_explain(const char *output, struct berth_error *err);
