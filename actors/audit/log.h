/* The actor that keeps the audit log. */
#pragma once

#include "actors/audit/audit.h"

enum {
    AUDIT_FILE_LIMIT = 16 << 20,
    AUDIT_BACKLOG = 32768, /* Records that may wait to be written. Further ones are lost. */
};

struct audit_options {
    const char *path;  /* NULL writes to stdout, which cannot be read back. */
    size_t file_limit; /* 0 means AUDIT_FILE_LIMIT. */
};

struct actor_ref audit_spawn(struct actor_system *system, const struct audit_options *options);
/* Blocks, for a few seconds at most, until what has been sent is written. Call it before freeing
 * the system. Does nothing if `audit` is nobody. */
void audit_flush(struct actor_system *system, struct actor_ref audit);
