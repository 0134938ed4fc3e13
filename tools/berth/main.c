/* berth: finds the command, parses its flags, runs it, and reports how that went.
 *
 * Each command is a file named for it (work.c has promote and release); command.h says how to add
 * one. They share:
 *   client.h, inspector.h    the service's API, and its debug socket
 *   target.h, selection.h    the flags that name a sandbox, and the words that name resources
 *   output.h                 all that is printed
 *   channel/                 a sandbox's channel, for `run` and `forward`
 * A command that has no `run` here is carried out in tools/service. */
#include <unistd.h>

#include "actors/service/files.h"
#include "runtime/base/text.h"
#include "tools/berth/commands.h"
#include "tools/berth/places.h"
#include "tools/berth/program.h"

static const char *command_name(const char *word)
{
    if (word == NULL || text_equal(word, "--help") || text_equal(word, "-h"))
        return "help";
    return text_equal(word, "--version") ? "version" : word;
}

/* A service needs libraries that take longer to load than a client takes to run. */
static int become_service(char **argv, struct berth_error *err)
{
    AUTO(mem_free) char *dir = places_program_dir(err);
    if (dir == NULL)
        return -1;
    AUTO(mem_free) char *program = argv[0] = mem_format("%s/" SERVICE_PROGRAM, dir);
    execv(program, argv);
    return berth_fail_errno(err, BERTH_REASON_INTERNAL,
                            SERVICE_PROGRAM " must be installed beside berth; cannot run %s",
                            program);
}

int main(int argc, char **argv)
{
    program_begin();

    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct command *command = commands_find(command_name(argc > 1 ? argv[1] : NULL), &err);
    int status = -1;
    if (command != NULL && command->run == NULL)
        status = become_service(argv, &err);
    else if (command != NULL)
        status = program_run(command, command->run, argv + (argc > 1 ? 2 : argc), &err);
    return status >= 0 ? status : program_report(command, &err);
}
