/* berth launchers: its command line. tools/service/launchers.c carries it out, since the providers
 * need libcurl. */
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

const struct command launchers_command = {
    .name = "launchers",
    .summary = "List the launchers in this build, and what each can do",
    .description =
        "A class's `launcher`, or --launcher, chooses one. `berth doctor` tells whether\n"
        "each works on this machine.\n",
    .flags = (const struct flag *const[]){&output_flag, NULL},
};
