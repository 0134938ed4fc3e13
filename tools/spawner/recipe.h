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
    int status_fd;
    const int *sockets;    /* The channel, then each port. */
    bool limits_processes; /* By RLIMIT_NPROC, for want of a cgroup. */
    const char
        *scratch_dir; /* A name that is free. Whatever is made there goes with the sandbox. */
    int record_fd;    /* A file that outlasts the spawner. The sandbox must not get it. */
};

/* Adds the first process's last arguments. They name descriptors that survive exec. */
void launch_add_init_args(const struct launch *launch, struct strlist *args);

/* The names of those of berth's programs that the job runs, ending in NULL. */
const char *const *launch_programs(const struct spawn_job *job);

/* What a record tells. The zero value tells nothing. */
struct record {
    pid_t leader; /* PID 1 of the sandbox, or its keeper. Its death is that of all the rest. */
    ino_t pid_namespace;
    bool ran; /* It has ended, and had got as far as its program. */
};

struct recipe {
    const char *name;
    /* Its sandboxes have no PID namespace. The spawner's child stays as a keeper (kept/keeper.h),
     * which is asked to end them, and never killed. */
    bool has_keeper;
    /* No process in its cgroup can reach that cgroup's files, so it may serve another sandbox. */
    bool hides_cgroup;
    /* Once, before the first start. Returns the state that `exec` is given, or NULL. */
    void *(*prepare)(struct berth_error *err);
    void (*release)(void *state);
    /* Both or neither. `expect` comes in the spawner, just before it forks for a job, and may make
     * what later starts can share. `forget` drops all that, since the machine's mounts have
     * changed. */
    void (*expect)(void *state, const struct spawn_job *job, const struct places *places);
    void (*forget)(void *state);
    /* In a child that has its limits, a process group and its standard three. May block. Returns
     * only on failure. The sandbox must die if this process does, unless it is a keeper. */
    int (*exec)(const void *state, const struct launch *launch, struct berth_error *err);
    struct record (*parse_record)(const char *text);
    /* Says why a start that printed `output` never got to its program, and what to do. */
    void (*explain)(const char *output, struct berth_error *err);
    /* Optional. Once every process has gone. */
    void (*tidy)(const struct spawn_job *job);
};

extern const struct recipe bwrap_recipe, gvisor_recipe, landlock_recipe, none_recipe;
