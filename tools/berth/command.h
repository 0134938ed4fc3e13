/* A command of `berth`. Each is one file that defines a `struct command`, and one line in
 * commands.h. Parsing, --help and shell completion all come from that struct:
 *
 *     static const struct flag ttl_flag = {"ttl", .value = "DURATION", .help = "..."};
 *
 *     const struct command token_command = {
 *         .name = "token",
 *         .summary = "Make a bearer token for one runtime",
 *         .flags = (const struct flag *const[]){&runtime_flag, &ttl_flag, NULL},
 *         .run = run,
 *     };
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

/* A command line that makes no sense. It is reported with a pointer to --help. */
#define BERTH_REASON_USAGE "Usage"

enum {
    EXIT_USAGE = 2
};

struct flag {
    const char *name;  /* Without its dashes. */
    char letter;       /* Its short form, or 0. */
    const char *value; /* What --help calls its value; NULL for a switch. PATH and FILE complete. */
    const char *help;  /* A phrase, with no full stop. */
    const char *choices; /* If set, the only values that it takes, with spaces between. */
    bool repeats;        /* Otherwise a second one is refused. */
};

struct args;

/* Returns the exit status, or -1 for main to report `err`. */
typedef int command_fn(const struct args *args, struct berth_error *err);

struct command {
    const char *name;
    const char *summary;     /* One line, with no full stop. */
    const char *synopsis;    /* What follows "berth NAME" in --help. NULL means "[FLAGS]". */
    const char *description; /* Optional: lines of up to 80 columns, each ending in a line feed. */
    const char *examples;    /* Optional, in the same form. */
    const struct flag *const *flags; /* Ends in NULL, or is NULL. */

    size_t min_operands, max_operands; /* SIZE_MAX for any number. */
    const char *operand_words;         /* What a shell offers as the first, with spaces between. */
    bool wraps_command;                /* Flags end at the first operand, as for `env` or `sudo`. */
    int failure_status;                /* For every failure of berth's own, in place of 1 and 2. */

    command_fn *run; /* NULL for one that berth-service runs. */
};

/* A parsed command line. */
struct args {
    const struct command *command;
    struct strlist *values; /* For each of the command's flags. */
    struct strlist operands;
    bool wants_help;
};

/* A flag that the command does not take counts as not given. */
bool args_has(const struct args *args, const struct flag *flag);
const char *args_text(const struct args *args, const struct flag *flag, const char *fallback);
const struct strlist *args_list(const struct args *args, const struct flag *flag); /* Never NULL. */

/* Fails as Usage. */
#define usage_fail(err, ...) berth_fail(err, BERTH_REASON_USAGE, __VA_ARGS__)
