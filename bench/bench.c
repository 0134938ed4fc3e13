#include "bench/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"

#define CLEAR_LINE "\r\033[K"

enum {
    STRAGGLER_SECONDS = 60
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
                           const char *scratch)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_IGN);
    if (chdir(scratch) < 0)
        bench_fail("enter %s: %s", scratch, strerror(errno));
    /* Neither berth nor a peer may read the user's settings, or reach the user's own service. */
    unsetenv("BERTH_URL");
    setenv("HOME", scratch, true);
    run(bench);
    report_print(&bench->report);
    if (fflush(stdout) != 0 || ferror(stdout))
        bench_fail("write the report: %s", strerror(errno));
    _exit(EXIT_SUCCESS);
}

int bench_supervise(void (*run)(struct bench *bench), struct bench *bench, const char *parent)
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
    pid_t worker = fork();
    if (worker < 0)
        bench_fail("start a process: %s", strerror(errno));
    if (worker == 0) {
        sigprocmask(SIG_SETMASK, &usual, NULL);
        work(run, bench, scratch);
    }

    int status = await_descendants(worker, &signals);
    bench_progress_end();
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (tree_remove(AT_FDCWD, scratch, &err) < 0)
        bench_fail("remove %s: %s", scratch, err.message);
    return status;
}
