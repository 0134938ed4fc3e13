/* Takes one call at a time to the browser, and decides what the model sees of it. */
#pragma once

#include "proto/browser/tools.h"
#include "tools/browser/session.h"

/* Its owner sets the first two members, and zeroes the rest. */
struct bridge {
    const struct settings *settings;
    int stop_fd;           /* See patience.h. */
    struct engine *engine; /* NULL until a call needs it. */
    struct session session;
};

/* Blocks, and returns the result of tools/call. Every text in it has been scrubbed. */
json_t *bridge_call(struct bridge *bridge, const struct browser_tool *tool,
                    const json_t *arguments);
void bridge_close(struct bridge *bridge);
