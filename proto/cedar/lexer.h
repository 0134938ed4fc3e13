/* Cedar's tokens, one at a time. After the first refusal every token is the end, so a parser needs
 * no check but the last. */
#pragma once

#include "proto/cedar/value.h"
#include "proto/source.h"

enum cedar_token_kind {
    CEDAR_TOKEN_END,
    CEDAR_TOKEN_WORD,
    CEDAR_TOKEN_NUMBER,
    CEDAR_TOKEN_STRING, /* With its quotes and escapes. */
    CEDAR_TOKEN_SYMBOL,
};

struct cedar_token {
    enum cedar_token_kind kind;
    size_t offset, length;
};

struct cedar_lexer {
    struct source source; /* UTF-8, followed by a NUL. */
    struct arena *arena;
    struct cedar_token token; /* The next that the parser will take. */
    bool failed;
    struct berth_error *err;
};

/* Moves on, and returns the token that was next. The first call only begins. */
struct cedar_token cedar_lex(struct cedar_lexer *lexer);
void cedar_refuse(struct cedar_lexer *lexer, size_t offset, const char *format, ...) PRINTF(3, 4);
/* "expected WHAT, but found ..." */
void cedar_refuse_token(struct cedar_lexer *lexer, const char *what);

/* Each is about a word or a symbol that may come next. */
bool cedar_at(const struct cedar_lexer *lexer, const char *text);
bool cedar_accept(struct cedar_lexer *lexer, const char *text);
void cedar_expect(struct cedar_lexer *lexer, const char *text);

/* Each takes the next token, or refuses it. */
struct cedar_value cedar_take_word(struct cedar_lexer *lexer);
struct cedar_value cedar_take_name(struct cedar_lexer *lexer); /* A word that is not reserved. */
struct cedar_value cedar_take_string(struct cedar_lexer *lexer);
struct cedar_value cedar_take_pattern(struct cedar_lexer *lexer); /* What is between its stars. */

/* Whether a string is names joined by `::`. */
bool cedar_is_type_name(struct cedar_value text);
