/* The commands, in the order of `berth help`. X(NAME) stands for `NAME_command`. */
#pragma once

#include "tools/berth/command.h"

// clang-format off
#define COMMANDS(X) \
    /* Working in a sandbox */ \
    X(run) \
    X(mcp) \
    X(forward) \
    X(promote) \
    X(release) \
    X(logs) \
    X(sandbox) \
    \
    /* Resources */ \
    X(apply) \
    X(get) \
    X(describe) \
    X(delete) \
    X(policy) \
    \
    /* The service */ \
    X(serve) \
    X(operator) \
    X(stop) \
    X(token) \
    X(audit) \
    X(actors) \
    X(top) \
    X(trace) \
    \
    /* This machine */ \
    X(doctor) \
    X(launchers) \
    \
    /* This program */ \
    X(version) \
    X(completion) \
    X(help)
// clang-format on

#define COMMAND_DECLARE(name) extern const struct command name##_command;
COMMANDS(COMMAND_DECLARE)

extern const struct command *const commands[]; /* Ends in NULL. */

/* Refuses an unknown name as Usage, with the nearest one. */
const struct command *commands_find(const char *name, struct berth_error *err);
