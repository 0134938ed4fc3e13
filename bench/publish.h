/* Results in files. */
#pragma once

#include "bench/results.h"

void publish_chart(const struct results *results, const char *path);
/* Rewrites what a Markdown page holds between its two marks, and draws the chart beside it: for
 * NAME.md, NAME.svg. */
void publish_page(const struct results *results, const char *path);
