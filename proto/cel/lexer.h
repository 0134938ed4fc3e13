/* Turns the text of an expression into tokens, one at a time. */
#pragma once

#include "proto/cel/value.h"
#include "proto/source.h"
#include "runtime/base/arena.h"

enum cel_symbol {
    CEL_END,
    CEL_LITERAL,
    CEL_NAME,
    CEL_QUOTED_NAME, /* `content-type` */

    /* The binary operators, from the loosest to the tightest. */
    CEL_OR,
    CEL_AND,
    CEL_EQUAL,
    CEL_NOT_EQUAL,
    CEL_AT_MOST,
    CEL_AT_LEAST,
    CEL_LESS,
    CEL_GREATER,
    CEL_IN,
    CEL_PLUS,
    CEL_MINUS,
    CEL_TIMES,
    CEL_DIVIDE,
    CEL_REMAINDER,

    CEL_NOT,
    CEL_QUESTION,
    CEL_COLON,
    CEL_DOT,
    CEL_COMMA,
    CEL_OPEN_PAREN,
    CEL_CLOSE_PAREN,
    CEL_OPEN_BRACKET,
    CEL_CLOSE_BRACKET,
    CEL_OPEN_BRACE,
    CEL_CLOSE_BRACE,
    CEL_SYMBOL_COUNT
};

struct cel_token {
    enum cel_symbol symbol;
    size_t offset;
    /* A literal; or a name, as a string that ends in a NUL. An int has no sign yet, so it is in
     * `natural`. */
    struct cel_value value;
};

struct cel_lexer {
    struct source source; /* Valid UTF-8, followed by a NUL. */
    size_t at;
    struct arena *arena;
};

int cel_lex(struct cel_lexer *lexer, struct cel_token *out, struct berth_error *err);
/* How an operator or a mark is written. */
const char *cel_spelling(enum cel_symbol symbol);
