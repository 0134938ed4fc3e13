/* Values as text. */
#pragma once

#include "proto/cel/function.h"

enum {
    CEL_PRINT_COST = 16
};

/* Appends a bool, a number, a timestamp, a duration, null or a type, as string() writes it. False
 * for any other value. */
bool cel_print(struct buf *out, struct cel_value value);
/* Appends the fewest digits that read back as a finite `real`, with no exponent. */
void cel_print_plain(struct buf *out, double real);

/* The strings extension's "%s: %d".format([...]). */
struct cel_value cel_format(const struct cel_call *call);
