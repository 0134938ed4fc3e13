/* A program that a tool runs, in a process group of its own, and what it prints.
 *
 * A command ends when its first process does. What that leaves in the background may hold its
 * pipes for much longer; they are read until they close, so that a write never blocks or kills. */
#pragma once

#include "tools/codegen/workbench.h"

enum {
    COMMAND_TIMED_OUT = 124 /* The exit code that timeout(1) gives. */
};

struct command;

/* The start of one stream of output. */
struct capture {
    struct buf kept;
    size_t limit;
    uint64_t total;
};

struct command_options {
    char *const *argv;
    const int *input;     /* NULL: nothing to read. */
    int (*prepare)(void); /* See runtime/io/process.h. */
    bool merged;          /* stderr goes to stdout. */
    size_t limit;         /* For each capture. */

    /* The call that waits, if one does. It gets progress, and cancelling it kills the command. */
    struct mcp_call *call;
    double timeout; /* In seconds; it needs a call. */

    void *owner;
    /* Optional: takes stdout in place of its capture. */
    void (*data)(void *owner, const char *bytes, size_t length);
    /* Optional: it has ended, and all that it wrote until then has been read. */
    void (*done)(void *owner, struct command *command);
};

struct command_state {
    bool running, timed_out;
    int exit_code;
    struct capture out, err;
};

struct command *command_start(struct workbench *workbench, const struct command_options *options,
                              struct berth_error *err);
const struct command_state *command_state(const struct command *command);
/* Kills its whole group. `done` still comes. */
void command_kill(struct command *command);
/* The owner is finished with it: no callback follows, and its output is thrown away. */
void command_release(struct command *command);
/* Kills the commands that are running, and stops reading all pipes. */
void command_stop_all(struct workbench *workbench);

/* Appends what was captured, up to the limit, and then a note if there was more. */
void capture_show(const struct capture *capture, struct buf *out);
/* Appends a note if it timed out. */
void command_show_timeout(const struct command *command, struct buf *out);
/* Appends that note, and then `exit: N` with no line break. */
void command_show_exit(const struct command *command, struct buf *out);
