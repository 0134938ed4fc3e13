/* A picture of how far each row is from its target. */
#pragma once

#include "bench/results.h"

/* Appends an SVG document. It has no background, and colours that suit light and dark pages. */
void chart_write(struct buf *out, const struct results *results);
