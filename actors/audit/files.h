/* The log's files: PATH, and the older PATH.1, PATH.2 and so on. Each call opens them afresh, so an
 * administrator may move or remove them at any time. These calls block. */
#pragma once

#include "actors/audit/audit.h"

enum {
    AUDIT_FILES = 4,
    AUDIT_PAGE_BYTES = 128 << 10, /* More than the longest line. */
};

/* Adds all the lines or none. A file that they would take past `limit` bytes is first rotated. */
int audit_files_append(const char *path, size_t limit, const struct buf *lines,
                       struct berth_error *err);
/* Fills a zeroed page with the lines that follow `cursor`, which may be NULL. */
int audit_files_read(const char *path, const char *cursor, struct audit_page *page,
                     struct berth_error *err);
