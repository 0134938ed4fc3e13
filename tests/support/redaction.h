/* Checks the redactor against the slowest and plainest way to do its job. */
#pragma once

#include "proto/redact/redactor.h"
#include "runtime/base/random.h"

/* Feeds the text in pieces of random sizes. True if the output is right, and if after each piece
 * exactly the longest ending that could begin a pattern was held back. */
bool redaction_is_right(const struct strlist *patterns, const char *text, size_t length,
                        struct rng *rng);
