#include "bench/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"

#define CLEAR_LINE "\r\033[K"

enum {
    EXIT_USAGE = 2,
    STRAGGLER_SECONDS = 60,
    PAUSE_MS = 50,
};

void bench_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = mem_vformat(format, args);
    va_end(args);
    fprintf(stderr, CLEAR_LINE "%s", line);
}

void bench_progress_end(void)
{
    bench_progress("%s", "");
}

void bench_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = mem_vformat(format, args);
    va_end(args);
    bench_progress_end();
    fprintf(stderr, "berth-bench: %s\n", text_printable(message, TEXT_MANY_LINES));
    _exit(EXIT_FAILURE);
}

void bench_refuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = mem_vformat(format, args);
    va_end(args);
    fprintf(stderr, "berth-bench: %s\nSee `berth-bench --help`.\n",
            text_printable(message, TEXT_ONE_LINE));
    _exit(EXIT_USAGE);
}

void bench_pause(void)
{
    uv_sleep(PAUSE_MS);
}

void bench_write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (file == NULL || fputs(text, file) < 0 || fclose(file) != 0)
        bench_fail("write %s: %s", path, strerror(errno));
}

double bench_seconds(void)
{
    return (double)uv_hrtime() / 1e9;
}

/* Returns the worker's status once every descendant has ended. Any other of `signals` than SIGCHLD
 * ends the worker, whose own children then follow it. */
static int await_descendants(pid_t worker, const sigset_t *signals)
{
    int result = -1;
    for (;;) {
        int status;
        pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended < 0)
            return result;
        if (ended == worker)
            result = process_exit_code(status);
        if (ended > 0)
            continue;

        int caught = sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = STRAGGLER_SECONDS});
        if (caught < 0 && errno == EAGAIN && result >= 0)
            return result;
        if (caught > 0 && caught != SIGCHLD && result < 0)
            kill(worker, caught);
    }
}

static _Noreturn void work(void (*run)(struct bench *bench), struct bench *bench,
                           const char *scratch, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_IGN);
    if (chdir(scratch) < 0)
        bench_fail("enter %s: %s", scratch, strerror(errno));
    /* Neither berth nor a peer may read the user's settings, or reach the user's own service. */
    unsetenv("BERTH_URL");
    setenv("HOME", scratch, true);
    run(bench);
    if (json_dumpfd(report_encode(&bench->report), output, 0) < 0)
        bench_fail("a row has a figure that is not a number");
    _exit(EXIT_SUCCESS);
}

int bench_supervise(void (*run)(struct bench *bench), struct bench *bench, const char *parent,
                    json_t **found)
{
    sigset_t signals, usual;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &usual);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    AUTO(mem_free) char *base = realpath(parent, NULL);
    AUTO(mem_free) char *scratch = base != NULL ? mem_format("%s/berth-bench-XXXXXX", base) : NULL;
    if (scratch == NULL || mkdtemp(scratch) == NULL)
        bench_fail("make a directory in %s: %s; choose another with --scratch", parent,
                   strerror(errno));
    AUTO(fd_close) int output = memfd_create("report", MFD_CLOEXEC);
    pid_t worker = output >= 0 ? fork() : -1;
    if (worker < 0)
        bench_fail("start a process: %s", strerror(errno));
    if (worker == 0) {
        sigprocmask(SIG_SETMASK, &usual, NULL);
        work(run, bench, scratch, output);
    }

    int status = await_descendants(worker, &signals);
    bench_progress_end();
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (tree_remove(AT_FDCWD, scratch, &err) < 0)
        bench_fail("remove %s: %s", scratch, err.message);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    if (status == 0 && lseek(output, 0, SEEK_SET) == 0)
        *found = json_loadfd(output, 0, NULL);
    return status;
}
