/* CEL's grammar. */
#pragma once

#include "proto/cel/tree.h"

/* The tree lives in `arena`. `source` is valid UTF-8, followed by a NUL. */
struct cel_node *cel_parse(struct source source, struct arena *arena, struct berth_error *err);
