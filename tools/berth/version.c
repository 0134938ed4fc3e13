/* berth version */
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

static int run(UNUSED const struct args *args, UNUSED struct berth_error *err)
{
    output_line("berth %s", BERTH_VERSION);
    return 0;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print this program's version",
    .run = run,
};
