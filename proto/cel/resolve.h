/* What is done once, so that evaluation need not: expands macros, finds what each name means,
 * compiles literal patterns and zones, and works out what depends on no variable. */
#pragma once

#include "proto/cel/run.h"
#include "proto/cel/tree.h"

struct cel_resolver {
    struct source source;
    const char *const *variables; /* As in cel_environment. */
    struct strlist *used;         /* Gets those that the expression names. */
    struct cel_run *run;          /* On the program's arena. */
    struct berth_error *err;
};

int cel_resolve(const struct cel_resolver *resolver, struct cel_node *root);
