#include "bench/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "tools/berth/places.h"

enum {
    OUTPUT_LIMIT = 1 << 16
};

static int follow_parent(void)
{
    return prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* With `output`, that gets the reading end of a pipe from its stdout. */
static pid_t try_spawn(char *const *argv, int input, int *output, struct berth_error *err)
{
    int ends[2] = {-1, -1};
    if (output != NULL && pipe2(ends, O_CLOEXEC) < 0)
        bench_fail("make a pipe: %s", strerror(errno));
    const struct process_options options = {
        .argv = argv, .stdio = {input, ends[1], STDERR_FILENO}, .prepare = follow_parent};
    pid_t pid = process_spawn(&options, err);
    fd_close(&ends[1]);
    if (output != NULL)
        *output = ends[0];
    return pid;
}

static pid_t spawn(char *const *argv, int input, int *output)
{
    struct berth_error err = {0};
    pid_t pid = try_spawn(argv, input, output, &err);
    if (pid < 0)
        bench_fail("%s", err.message);
    return pid;
}

pid_t command_spawn(char *const *argv)
{
    return spawn(argv, -1, NULL);
}

int command_wait(pid_t pid)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        bench_fail("wait for a process: %s", strerror(errno));
    return process_exit_code(status);
}

static void expect_success(pid_t pid, const char *program)
{
    int code = command_wait(pid);
    if (code != 0)
        bench_fail("%s ended with status %d", program, code);
}

pid_t command_start(char *const *argv, int input)
{
    AUTO(fd_close) int output = -1;
    pid_t pid = spawn(argv, input, &output);
    for (char byte = '\0'; byte != '\n';) {
        if (TEMP_FAILURE_RETRY(read(output, &byte, 1)) != 1)
            bench_fail("%s ended with status %d before it was ready", argv[0], command_wait(pid));
    }
    return pid;
}

/* Not by process_spawn, whose fork copies this process's page tables. The same cost on both sides
 * would draw a ratio towards 1. */
double command_time(char *const *argv)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);

    double began = bench_seconds();
    pid_t pid;
    int error = posix_spawnp(&pid, argv[0], &files, NULL, argv, environ);
    if (error != 0)
        bench_fail("run %s: %s", argv[0], strerror(error));
    expect_success(pid, argv[0]);
    double seconds = bench_seconds() - began;
    posix_spawn_file_actions_destroy(&files);
    return seconds;
}

char *command_output(char *const *argv)
{
    AUTO(fd_close) int output = -1;
    pid_t pid = spawn(argv, -1, &output);
    struct buf text = {0};
    if (fd_read_all(output, OUTPUT_LIMIT, &text) < 0)
        bench_fail("read from %s: %s", argv[0], strerror(errno));
    expect_success(pid, argv[0]);
    return buf_take(&text);
}

double command_figure(char *const *argv)
{
    AUTO(mem_free) char *output = command_output(argv);
    char *end;
    double figure = strtod(output, &end);
    if (end == output || *end != '\n')
        bench_fail("%s printed no figure, but: %s", argv[0], output);
    return figure;
}

char *command_source(const char *file)
{
    const char *folder = places_env("BERTH_BENCH_SOURCE");
    return mem_format("%s/%s", folder != NULL ? folder : BENCH_SOURCE_DIR, file);
}

bool command_find_source(struct report *report, const char *name, const char *file)
{
    AUTO(mem_free) char *path = command_source(file);
    if (access(path, R_OK) == 0)
        return true;
    report_note(report,
                "%s is left out, because its files are not installed; run tools/bench in "
                "berth's source, or set BERTH_BENCH_SOURCE to the whole path of its bench/",
                name);
    return false;
}

bool command_try_peer(struct report *report, const char *name, char *const *argv)
{
    pid_t pid = try_spawn(argv, -1, NULL, NULL);
    int code = pid < 0 ? -1 : command_wait(pid);
    if (code < 0)
        report_note(report, "%s is not installed, so it is left out; run tools/setup --bench",
                    name);
    else if (code > 0)
        report_note(report, "%s is left out, because a trial run ended with status %d", name, code);
    return code == 0;
}
