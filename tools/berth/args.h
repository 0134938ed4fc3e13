/* Parses a command line by its command's table of flags:
 *     --name VALUE    --name=VALUE    -n VALUE    -nVALUE    -n=VALUE    --switch    --
 * Names are never abbreviated, so that a new flag cannot change what an old script means. */
#pragma once

#include "tools/berth/command.h"

/* Declares `flag` and visits each of a command's in turn. */
#define flags_each(flag, command)                                                                  \
    for (const struct flag *const *flag##_at = (command)->flags, *(flag);                          \
         flag##_at != NULL && ((flag) = *flag##_at) != NULL; flag##_at++)

/* `words` follow the command's name, and end in NULL. Fills a zeroed `out`, which the caller frees
 * whether or not this succeeds. Refuses as Usage. */
int args_parse(const struct command *command, char *const *words, struct args *out,
               struct berth_error *err);
void args_free(struct args *args);
