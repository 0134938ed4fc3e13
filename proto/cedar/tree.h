/* Compiled policies.
 *
 * An expression is a start and the steps that its value then goes through: `(a + b).c < d` is `a`,
 * then `+ b`, `.c` and `< d`. So a chain of any length is a loop, and only brackets recurse. */
#pragma once

#include "proto/cedar/operation.h"
#include "proto/source.h"

enum cedar_start {
    CEDAR_START_VALUE,
    CEDAR_START_VARIABLE,
    CEDAR_START_COLLECTION, /* Of its parts: a set, a record or a field. */
    CEDAR_START_IF,         /* Its parts are the condition and the two branches. */
};

struct cedar_expr {
    enum cedar_start start;
    size_t offset;
    struct cedar_value value; /* A collection's has only its type and count. */
    enum cedar_variable variable;
    struct cedar_expr *parts, *next;
    struct cedar_step *steps, *last_step;
};

enum cedar_guard {
    CEDAR_GUARD_NONE,
    CEDAR_GUARD_AND, /* The step is skipped for false, */
    CEDAR_GUARD_OR,  /* for true, */
    CEDAR_GUARD_IS,  /* or for an entity that is not of `type_name`, which gives false. */
};

struct cedar_step {
    const struct cedar_operation *operation;
    const struct cedar_expr *operand; /* NULL if it takes none. */
    enum cedar_guard guard;
    struct cedar_value type_name;
    size_t offset;
    struct cedar_step *next;
};

struct cedar_policy {
    bool forbids;
    struct cedar_value annotations;     /* A record. */
    const struct cedar_expr *condition; /* Its scope and its clauses, joined by &&. */
    struct cedar_policy *next;
};

struct cedar_policies {
    struct arena arena;
    struct source source;
    struct cedar_policy *first;
};
