/* Running other programs. All but those of command_time are sent SIGTERM if the thread that
 * started them ends first. */
#pragma once

#include <sys/types.h>

#include "bench/report.h"

/* The floor for anything that starts a sandbox. A command follows. */
#define BARE_BWRAP "bwrap", "--unshare-all", "--ro-bind", "/", "/"

/* Starts a program that stays, and waits for the first line that it prints. `input` may be -1. */
pid_t command_start(char *const *argv, int input);
/* The same for one that prints nothing, so there is no waiting. */
pid_t command_spawn(char *const *argv);
/* Returns its exit code. */
int command_wait(pid_t pid);

/* Runs a program, which must succeed, and returns the seconds that it took. */
double command_time(char *const *argv);
/* The same, but it returns what the program printed. The caller frees that. */
char *command_output(char *const *argv);
/* The same for one that prints a number on a line. */
double command_figure(char *const *argv);

/* The path of a file of bench/: in $BERTH_BENCH_SOURCE, or where this program was built from. The
 * caller frees it. */
char *command_source(const char *file);
/* Whether that file is there, as it may not be for an installed berth-bench. If not, the report
 * says that `name` is left out. */
bool command_find_source(struct report *report, const char *name, const char *file);
/* Whether a peer's trial run succeeds. If not, the report says why the peer is left out. */
bool command_try_peer(struct report *report, const char *name, char *const *argv);
