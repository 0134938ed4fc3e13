/* A recipe is the part of a local launcher that turns a new process into a sandbox. The spawner
 * does the rest: sockets, limits, output, and seeing that every process ends. */
#pragma once

#include <sys/types.h>

#include "proto/spawn/job.h"

/* Paths are absolute, and hold no links. */
struct places {
    char *state_dir;
    char *program_dir;
    struct strlist homes; /* Of the service's user. */
};

struct launch {
    const struct spawn_job *job;
    const struct places *places;
    pid_t spawner;
    /* The first process's arguments, after its name. They name descriptors that survive exec. */
    struct strlist init_args;
    int record_fd; /* A file that outlasts the spawner. The sandbox must not get it. */
};

/* What a record tells. The zero value tells nothing. */
struct record {
    pid_t leader; /* PID 1 of the sandbox. Its death is that of all the rest. */
    ino_t pid_namespace;
    bool ran; /* It has ended, and had got as far as its program. */
};

struct recipe {
    const char *name;
    /* Once, before the first start. Returns the state that `exec` is given, or NULL. */
    void *(*prepare)(struct berth_error *err);
    void (*release)(void *state);
    /* In a child that has its limits, a process group and its standard three. May block. Returns
     * only on failure. The sandbox must die if this process does. */
    int (*exec)(const void *state, const struct launch *launch, struct berth_error *err);
    struct record (*parse_record)(const char *text);
    /* Says why a start that printed `output` never got to its program, and what to do. */
    void (*explain)(const char *output, struct berth_error *err);
    /* Once every process has gone. */
    void (*tidy)(const struct spawn_job *job);
};

extern const struct recipe bwrap_recipe;
