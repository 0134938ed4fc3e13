/* What the `main` of berth and of berth-service share. */
#pragma once

#include "tools/berth/command.h"

/* Comes first. Mends what may be inherited: closed standard descriptors, SIGCHLD ignored, and
 * blocked signals. */
void program_begin(void);

/* Parses `words`, which follow the command's name, and then shows its help or calls `run`. Returns
 * as `run` does. */
int program_run(const struct command *command, command_fn *run, char *const *words,
                struct berth_error *err);
/* Shows `err`, and returns the exit status. `command` may be NULL. */
int program_report(const struct command *command, const struct berth_error *err);
