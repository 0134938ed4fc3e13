/* The operators that need all their operands. Only cel_unary may be given an error. */
#pragma once

#include "proto/cel/lexer.h"
#include "proto/cel/run.h"

struct cel_value cel_unary(struct cel_run *run, enum cel_symbol symbol, struct cel_value operand);
struct cel_value cel_binary(struct cel_run *run, enum cel_symbol symbol, struct cel_value a,
                            struct cel_value b);

/* operand[key]. The result is an optional if `optional` is set, or the operand is one. */
struct cel_value cel_index(struct cel_run *run, struct cel_value operand, struct cel_value key,
                           bool optional);
struct cel_value cel_has_field(struct cel_run *run, struct cel_value operand, struct cel_text name);
/* Checks the keys of `count` pairs. */
struct cel_value cel_make_map(struct cel_run *run, const struct cel_value *pairs, size_t count);
