/* Child processes that start clean: each leads a session and process group of its own, with no
 * signal blocked or ignored, and no descriptor but its standard three.
 *
 * uv_spawn cannot give a child a terminal or an OOM score, and it cannot share its children with
 * a caller that reaps orphans too. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "runtime/base/error.h"

/* Why a child did not start, when the program is at fault. Shells call these 127 and 126. */
#define BERTH_REASON_COMMAND_NOT_FOUND "CommandNotFound"
#define BERTH_REASON_COMMAND_NOT_RUNNABLE "CommandNotRunnable"

struct process_options {
    char *const *argv;     /* argv[0] is looked up in the child's PATH. */
    char *const *env;      /* NULL: the caller's. */
    const char *directory; /* NULL: the caller's. */
    int stdio[3];          /* -1: /dev/null. The caller still owns them. */
    bool expendable;       /* When memory runs out, it and its children die before the caller. */
    /* Optional. Runs in the child, which has its session and descriptors and every signal blocked.
     * It may not allocate or lock. Returns -1 with errno set on failure. */
    int (*prepare)(void);
};

/* Returns the child's id, which is also its group's, once the program runs. Fails with one of the
 * reasons above, or as Overloaded at the process limit. The caller reaps it, or has it watched. */
pid_t process_spawn(const struct process_options *options, struct berth_error *err);

/* `status` is waitpid's. */
typedef void process_exit_fn(void *context, int status);

/* Reaps the child when it ends, and then calls `on_exit`, once, from the loop. To stop a child,
 * kill(-pid, SIGKILL) and wait for that call. */
void process_watch(uv_loop_t *loop, pid_t pid, process_exit_fn *on_exit, void *context);

/* The status as a shell gives it: the exit code, or 128 plus the signal. */
int process_exit_code(int status);

/* Lifts one of this process's soft limits to its hard limit. */
void process_raise_limit(unsigned resource);

/* For a program that handles signals, before it has threads: exec keeps what its parent blocked. */
void process_unblock_signals(void);
