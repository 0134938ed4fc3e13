/* Turns what linters print into lines of `file:line:col:rule: message`.
 *
 * It knows cargo's JSON, ESLint's default layout, and the `file:line:col: text` of gcc, clang,
 * ruff and golangci-lint. Other lines are skipped. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/base/map.h"

/* Set `root`, the directory that paths are made relative to, and zero the rest. */
struct findings {
    const char *root;
    struct map lines; /* Its keys, in order and without repeats. */
};

void findings_parse(struct findings *findings, const char *output, size_t length);
void findings_free(struct findings *findings);
