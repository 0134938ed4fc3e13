/* Reads the sources that are on this machine, for the service and for its clients. */
#pragma once

#include "proto/resource/secret_source.h"

enum {
    SOURCE_PATIENCE_MS = 8 * 1000,
    SOURCE_POLL_MS = 500,               /* How often a source that is in use is looked at. */
    SOURCE_COMMAND_LEAST_MS = 2 * 1000, /* Between two runs of a command. */
};

struct source_read {
    const struct secret_source *source;
    size_t limit;
    int stderr_fd; /* A command's; -1 drops what it says there. */
    int stop_fd;   /* Ends the read once it is readable; or -1. */
};

/* Blocks, for SOURCE_PATIENCE_MS at most unless a disk hangs. Fails as SecretUnavailable, with a
 * message that quotes nothing that was read, nor a command.
 *
 * Either way *fresh_ms says how long the outcome stands: 0, but for a command, which is run again
 * the less often the longer it takes. */
int source_read(const struct source_read *read, struct buf *out, int64_t *fresh_ms,
                struct berth_error *err);
