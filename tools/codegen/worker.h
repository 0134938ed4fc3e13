/* Runs a file tool off the loop, so that a slow disk or a huge file holds up no other call.
 *
 * Each call has a thread for as long as it takes, and an idle server has none. At the limit on
 * processes, where no thread can start, the tool runs on the loop instead. */
#pragma once

#include <stdatomic.h>

#include "tools/codegen/workbench.h"

struct work {
    struct workspace *workspace;
    const json_t *arguments;
    atomic_bool cancelled;
    struct buf text; /* The result, on success. */
};

typedef int work_fn(struct work *work, struct berth_error *err);

/* Answers the call with the work's text or its error. */
void worker_run(struct mcp_call *call, work_fn *run);
