/* What Glob and Grep share: running ripgrep over a part of the workspace, and reading its records.
 * Where the image has none, finder/ stands in for it.
 *
 * ripgrep follows no links, but it opens files by name, so a directory that is swapped for a link
 * at the wrong moment can lead it outside. Whatever it reports is therefore only a hint, which the
 * tools check through the workspace. */
#pragma once

#include "tools/codegen/command.h"

enum {
    SEARCH_RECORD_LIMIT = 32 << 10 /* The rest of a longer record is dropped. */
};

/* A tool puts this first in its own state, which is freed with it, and fills in the first three. */
struct search {
    char terminator; /* Of a record. */
    /* Returns false once it has had enough. The record may be changed. */
    bool (*record)(struct search *search, struct buf *record);
    /* Appends the result, and frees what the tool holds. */
    void (*finish)(struct search *search, struct buf *text);

    struct mcp_call *call;
    const struct workspace *workspace;
    struct place start;
    struct command *command;
    struct buf pending;
    bool satisfied;
};

/* Searches the call's `path` with these options, and answers the call. A start that is a file is
 * allowed only with `takes_file`. */
void search_run(struct search *search, struct mcp_call *call, const struct strlist *options,
                bool takes_file);

/* Finds a file by the name that ripgrep gave it. Fails unless that leads to a regular file in the
 * workspace. */
int search_find(const struct search *search, const char *name, struct place *out);
