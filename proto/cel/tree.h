/* An expression as a tree. The parser builds it; the resolver gives its names their meanings. */
#pragma once

#include "proto/cel/lexer.h"

enum cel_form {
    CEL_CONSTANT,    /* `value` */
    CEL_VARIABLE,    /* `name` */
    CEL_SELECT,      /* operand.name */
    CEL_INDEX,       /* operand[key] */
    CEL_CALL,        /* name(arguments), with the receiver first if it has one */
    CEL_MAKE_LIST,   /* [items] */
    CEL_MAKE_MAP,    /* {keys and values by turns} */
    CEL_UNARY,       /* `symbol` operand */
    CEL_CHAIN,       /* Operands of one precedence, so that a long row is not a deep tree. */
    CEL_CONDITIONAL, /* condition ? then : otherwise */

    /* Only the resolver makes these. */
    CEL_LOCAL, /* The variable of the macro that is `hops` further out than the nearest. */
    CEL_HAS,   /* has(operand.name) */
    /* The macros that iterate. Their children: the range, then a predicate, a transform or both. */
    CEL_ALL,
    CEL_EXISTS,
    CEL_EXISTS_ONE,
    CEL_FILTER,
    CEL_TRANSFORM,
};

struct cel_node {
    enum cel_form form;
    enum cel_symbol symbol;
    enum cel_symbol joiner; /* In a chain, the operator before this operand. */
    size_t offset, joiner_offset;
    int nesting;

    struct cel_node *first, *last, *next; /* Its children, and its next sibling. */
    size_t count;

    struct cel_text name; /* Ends in a NUL. */
    bool is_rooted;       /* .name, which no macro's variable hides */
    bool is_optional;     /* operand.?name, operand[?key] */
    bool has_receiver;

    /* A constant; what a call prepared from its last argument; or the type that a name means if
     * nothing is bound to it. */
    struct cel_value value;
    struct cel_text path; /* a.b.c, if a binding might have the whole selection as its name. */
    size_t hops;
    const struct cel_function *overloads; /* NULL for an unknown function. */
    size_t overload_count;
};
