/* Running bubblewrap, as the recipes `bwrap` and `gvisor` both do. */
#pragma once

#include "tools/spawner/bwrap/view.h"
#include "tools/spawner/confine/confinement.h"

/* Adds what is a recipe's own to a view that is otherwise whole, and to the first process's
 * arguments. `variables` is the sandbox's environment. */
typedef int bwrap_furnish_fn(struct view *view, const struct launch *launch,
                             const struct strlist *variables, struct strlist *args,
                             struct berth_error *err);

/* A recipe's `exec`. `root` is the job's template, or NULL. */
int bwrap_exec(const struct confinement *confinement, const struct root_template *root,
               const struct launch *launch, bwrap_furnish_fn *furnish, struct berth_error *err);
struct record bwrap_parse_record(const char *text);
void bwrap_explain(const char *output, struct berth_error *err);
