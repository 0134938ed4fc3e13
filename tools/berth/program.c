#include "tools/berth/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/io/process.h"
#include "tools/berth/args.h"
#include "tools/berth/help.h"
#include "tools/berth/output.h"

/* If a standard descriptor is closed, the next file or socket would take its place and be printed
 * to. Its stand-in is opened the wrong way round, so using it still fails. */
void program_begin(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            _exit(EXIT_FAILURE);
    signal(SIGCHLD, SIG_DFL); /* If it was inherited as ignored, children's statuses are lost. */
    process_unblock_signals();
}

int program_run(const struct command *command, command_fn *run, char *const *words,
                struct berth_error *err)
{
    AUTO(args_free) struct args args = {0};
    if (args_parse(command, words, &args, err) < 0)
        return -1;

    int status = EXIT_SUCCESS;
    if (args.wants_help)
        help_print_command(command);
    else
        status = run(&args, err);
    return status < 0 || output_flush(err) < 0 ? -1 : status;
}

int program_report(const struct command *command, const struct berth_error *err)
{
    bool misused = berth_error_is(err, BERTH_REASON_USAGE);
    output_error(err);
    if (misused && command != NULL)
        output_note("see `berth %s --help`", command->name);
    if (command != NULL && command->failure_status != 0)
        return command->failure_status;
    return misused ? EXIT_USAGE : EXIT_FAILURE;
}
