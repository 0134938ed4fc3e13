/* Parses Cedar's expressions. After a refusal the trees are whole, but mean nothing. */
#pragma once

#include "proto/cedar/lexer.h"
#include "proto/cedar/tree.h"

/* `depth` counts the brackets and `if`s around it. */
struct cedar_expr *cedar_parse_expr(struct cedar_lexer *lexer, int depth);
/* What may follow `is`. */
struct cedar_value cedar_parse_type(struct cedar_lexer *lexer);

struct cedar_expr *cedar_constant(struct cedar_lexer *lexer, struct cedar_value value,
                                  size_t offset);
bool cedar_is_constant(const struct cedar_expr *expr);
/* Sends the expression's value through one more operation. `operand` may be NULL. */
struct cedar_step *cedar_add_step(struct cedar_lexer *lexer, struct cedar_expr *expr,
                                  const char *operation, const struct cedar_expr *operand,
                                  size_t offset);
