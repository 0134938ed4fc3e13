/* Finds out which tools a session has, by the registry as it is now. A built-in server's tools are
 * known; another's come from the session's memory, the cache on disk, or at last its sandbox. */
#pragma once

#include "actors/session/state.h"
#include "proto/mcp/toolbox.h"

struct survey;

struct survey_events {
    void (*progress)(void *user, const struct mcp_progress *progress);
    /* Gets either the toolbox, which lasts until the survey is closed, or `err`. */
    void (*done)(void *user, const struct toolbox *toolbox, const struct berth_error *err);
};

/* With a `wanted` tool it stops at the first server that offers it. Callbacks come from the loop.
 */
struct survey *survey_start(struct session *session, const char *wanted,
                            const struct survey_events *events, void *user);
/* Leaves NULL, and no callback follows. The owner calls this after `done` too, or from there. */
void survey_close(struct survey **slot);

/* The session's handler of a tool_cache_lookup. */
void survey_on_lookup(struct actor *self, void *message);
