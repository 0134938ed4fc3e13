/* Moving the service into the background, with a log of bounded size. */
#pragma once

#include <pthread.h>

#include "runtime/base/json.h"

struct background {
    int starter;    /* In the child: a pipe to the process that waits for it to be ready. */
    char *log_path; /* The child's stdout and stderr. */
    pthread_mutex_t log_lock;
};

enum background_side {
    BACKGROUND_FAILED = -1,
    BACKGROUND_CHILD,
    BACKGROUND_STARTER,
};

/* Forks, so it comes before any thread. The child has a session of its own, and none of the
 * starter's directory, descriptors or lowered limits. The starter waits for background_report, and
 * gets the child's `news` or its error. Both free `background`. */
enum background_side background_fork(struct background *background, const char *state_dir,
                                     json_t **news, struct berth_error *err);
/* In the child, once: `news`, or if that is NULL, `err`. */
void background_report(struct background *background, const json_t *news,
                       const struct berth_error *err);
/* An actor system's log, with `background` as its context. */
void background_log(void *background, const char *line);
void background_free(struct background *background);
