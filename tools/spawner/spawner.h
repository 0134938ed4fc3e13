/* The spawner's state, and its sandboxes. */
#pragma once

#include "proto/spawn/spawn.h"
#include "runtime/base/map.h"
#include "tools/spawner/cgroup.h"
#include "tools/spawner/recipe.h"

struct spawner {
    const struct recipe *recipe;
    void *recipe_state;
    struct places places;
    char *run_dir;
    struct cgroup_pool cgroups;
    char *boot_id;

    struct map sandboxes;  /* By id. */
    int statuses, outputs; /* Epoll sets of their pipes. An event's data is the sandbox. */
};

struct sandbox {
    const char *id;
    struct spawn_job job;
    char *record_path, *scratch_dir;
    struct cgroup cgroup;
    int stop_signal;
    bool stopped; /* The service asked for its end. */

    /* The spawner's child. Once that has died, the leader, if it was orphaned. */
    pid_t pid;
    bool orphaned;
    int wait_status; /* The child's. */

    int status_fd, output_fd; /* -1 once they have no more to say. */
    struct buf status;
    struct buf last_output; /* Kept until it is ready, to explain a failure. */
    bool ready;
    bool ran_out; /* The watchdog has killed in it. */
    struct berth_error cause;
};

/* Serves the service on standard input and output until that goes, then ends every sandbox. */
int spawner_serve(struct spawner *spawner, struct berth_error *err);
/* Blocks while the service is behind. Nothing happens if it has gone. */
void spawner_send(const struct spawn_message *message);

/* Takes the job. The service hears of the sandbox's end exactly once, and it is then freed. */
void sandbox_start(struct spawner *spawner, const char *id, struct spawn_job *job);
void sandbox_kill(struct sandbox *sandbox);
void sandbox_read_status(struct spawner *spawner, struct sandbox *sandbox);
/* Passes on one read's worth. False if there was nothing. */
bool sandbox_read_output(struct spawner *spawner, struct sandbox *sandbox);
/* Has the watchdog look at it. True if that killed a process. */
bool sandbox_check_memory(struct spawner *spawner, struct sandbox *sandbox);
/* Its `pid` has died, and is not yet reaped. */
void sandbox_reap(struct spawner *spawner, struct sandbox *sandbox);

/* Makes its sockets, pipes, record and cgroup, and forks the process that becomes it. */
int child_start(struct spawner *spawner, struct sandbox *sandbox, struct berth_error *err);
/* Removes all that from the filesystem. */
void child_remove(struct spawner *spawner, const struct sandbox *sandbox);
