/* Results as text. */
#pragma once

#include "bench/results.h"

/* Prints a row at length, with every contender's percentiles. */
void summary_print_row(const struct row *row);
/* Prints a line for each row. */
void summary_print(const struct results *results);
/* Prints what follows either: the machine and the notes. */
void summary_print_footing(const struct results *results);
/* Appends the same table and footing as Markdown. */
void summary_write_markdown(struct buf *out, const struct results *results);

/* Each appends a figure to about three digits: 20.2 ms, 21,300 /s, 14.5M /s; 0.32x. */
void summary_add_figure(struct buf *out, double value, const char *unit);
void summary_add_ratio(struct buf *out, double ratio);
