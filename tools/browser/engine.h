/* One run of agent-browser and its Chromium. Every call blocks. */
#pragma once

#include <sys/types.h>

#include "tools/browser/devtools.h"
#include "tools/browser/settings.h"

enum {
    ENGINE_PROMPT_MS = 30 * 1000 /* For what the browser should answer at once. */
};

struct engine {
    int stop_fd;
    char *home; /* Private. All that the two write is in it. */
    pid_t pid;
    int fd; /* agent-browser's stdin and stdout. */
    int64_t last_id;
    struct devtools *devtools;
};

/* Returns once the browser shows an empty tab. */
struct engine *engine_start(const struct settings *settings, int stop_fd, struct berth_error *err);
void engine_stop(struct engine **engine);

/* Borrows `arguments`, which may be NULL, and returns agent-browser's result, which may be an error
 * of the tool's. After a failure as Gone or Timeout the engine is of no more use. */
json_t *engine_call(struct engine *engine, const char *tool, json_t *arguments,
                    struct berth_error *err);
/* The same, but it consumes `arguments`, and an error of the tool's is a failure too. */
json_t *engine_require(struct engine *engine, const char *tool, json_t *arguments,
                       struct berth_error *err);
/* Opens about:blank. */
int engine_clear_tab(struct engine *engine, struct berth_error *err);
