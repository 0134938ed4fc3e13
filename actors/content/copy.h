/* Copying a hostile tree, durably.
 *
 * Files, directories and symbolic links come through with their modes (less setuid and setgid)
 * and times; holes stay holes, and hard links stay hard links. The rest is left out. */
#pragma once

#include "actors/content/tree.h"

/* What the copy is called in its stage. Its owner may always enter and move it. */
#define COPY_NAME "tree"

struct copy_options {
    enum tree_access access;
    bool drop_outward_links;
    int64_t size_limit;          /* Past it the copy fails. 0 means none. */
    const struct stat *excluded; /* Directories that are left out. */
    size_t excluded_count;
};

struct copy_report {
    struct tree_usage usage; /* Of the original. */
    struct strlist skipped;  /* As in content_synced. The caller frees it, whatever the outcome. */
    size_t skipped_count;
};

/* Copies the directory `name` into `stage`, an empty directory that nobody else touches. */
int copy_tree(int parent, const char *name, int stage, const struct copy_options *options,
              struct copy_report *report, struct berth_error *err);
