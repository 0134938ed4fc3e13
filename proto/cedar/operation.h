/* What Cedar does to values: its operators, methods and functions. */
#pragma once

#include "proto/cedar/value.h"

enum cedar_variable {
    CEDAR_PRINCIPAL,
    CEDAR_ACTION,
    CEDAR_RESOURCE,
    CEDAR_CONTEXT,
    CEDAR_VARIABLE_COUNT
};

/* One decision's data. Whatever needs no entity may also be done with a zeroed one and an arena. */
struct cedar_run {
    struct arena *arena;
    uint64_t cost;
    struct cedar_value variables[CEDAR_VARIABLE_COUNT];
    struct cedar_entity *entities; /* In the order of their uids. */
    size_t entity_count;
    uint64_t last_search;
    size_t error_offset;
};

enum cedar_style {
    CEDAR_OPERATOR,
    CEDAR_METHOD,
    CEDAR_EXTENSION_METHOD, /* Given too many or too few arguments, it fails only when reached. */
    CEDAR_FUNCTION,         /* Likewise. */
};

struct cedar_call {
    struct cedar_run *run;
    struct cedar_value left, right;
    int64_t detail; /* The operation's. */
};

struct cedar_operation {
    const char *name;
    enum cedar_style style;
    enum cedar_type left, right; /* The types that it takes. `right` is 0 if it takes one value. */
    struct cedar_value (*apply)(const struct cedar_call *call);
    int64_t detail; /* Tells apart the operations that share a function. */
};

/* The detail of a comparison: the outcomes that make it true. */
enum {
    CEDAR_LESS = 1 << 0,
    CEDAR_EQUAL = 1 << 1,
    CEDAR_GREATER = 1 << 2
};

struct cedar_value cedar_comparison(const struct cedar_call *call);

extern const struct cedar_operation cedar_operations[], cedar_extensions[]; /* End with {0}. */

/* NULL if there is none. */
const struct cedar_operation *cedar_operation_find(const char *name);
/* Checks the types, and applies it. `right` is ignored if it takes one value. */
struct cedar_value cedar_apply(struct cedar_run *run, const struct cedar_operation *operation,
                               struct cedar_value left, struct cedar_value right);
