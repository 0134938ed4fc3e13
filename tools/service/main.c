/* berth-service: the commands that last. `berth` executes it, with its own arguments. */
#include "runtime/base/text.h"
#include "tools/berth/program.h"
#include "tools/service/commands.h"

static const struct {
    const struct command *command;
    command_fn *run;
} services[] = {
    {&serve_command, serve_run},         {&operator_command, operator_run},
    {&launchers_command, launchers_run}, {&proxy_command, proxy_run},
    {&proxy_pod_command, proxy_pod_run},
};

int main(int argc, char **argv)
{
    program_begin();

    AUTO(berth_error_clear) struct berth_error err = {0};
    for (size_t i = 0; argc > 1 && i < COUNT(services); i++) {
        if (!text_equal(argv[1], services[i].command->name))
            continue;
        int status = program_run(services[i].command, services[i].run, argv + 2, &err);
        return status >= 0 ? status : program_report(services[i].command, &err);
    }
    usage_fail(&err, "this program is a part of berth; see `berth serve --help`");
    return program_report(NULL, &err);
}
