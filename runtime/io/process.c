#include "runtime/io/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/io/handle.h"

enum {
    REPORT_FD = 3, /* In the child, until the program replaces it. */
    SIGNAL_EXIT_BASE = 128,
};

/* What a child that cannot run its program tells its parent. */
struct failure {
    enum {
        STEP_SETUP,
        STEP_DIRECTORY,
        STEP_EXEC
    } step;
    int cause;
};

/* Leaves the child with its standard three, `report` as REPORT_FD, and nothing else. */
static int keep_descriptors(const int stdio[3], int *report)
{
    int kept[] = {stdio[0], stdio[1], stdio[2], *report};
    for (size_t i = 0; i < COUNT(kept); i++) {
        int source = kept[i] >= 0 ? kept[i] : open("/dev/null", O_RDWR);
        kept[i] = fcntl(source, F_DUPFD, REPORT_FD + 1); /* Clear of every target. */
        if (kept[i] < 0)
            return -1;
    }
    *report = kept[REPORT_FD];
    for (int fd = 0; fd <= REPORT_FD; fd++) {
        if (dup3(kept[fd], fd, fd == REPORT_FD ? O_CLOEXEC : 0) < 0)
            return -1;
    }
    *report = REPORT_FD;
    closefrom(REPORT_FD + 1);
    return 0;
}

/* A process that is not dumpable cannot write its own files in /proc. Being dumpable exposes its
 * descriptors, so the parent's must be closed by now. Without /proc the score stays as it is. */
static void become_expendable(void)
{
    prctl(PR_SET_DUMPABLE, 1);
    AUTO(fd_close) int fd = open("/proc/self/oom_score_adj", O_WRONLY);
    if (fd >= 0)
        fd_write_all(fd, "1000", 4);
}

void process_unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    process_unblock_signals();
}

/* Returns only on failure. The parent may have threads, so nothing here allocates or locks. */
static struct failure become_program(const struct process_options *options, int *report)
{
    if (keep_descriptors(options->stdio, report) < 0 || setsid() < 0 ||
        (options->prepare != NULL && options->prepare() < 0))
        return (struct failure){STEP_SETUP, errno};
    if (options->directory != NULL && chdir(options->directory) < 0)
        return (struct failure){STEP_DIRECTORY, errno};
    if (options->expendable)
        become_expendable();
    if (options->env != NULL)
        environ = (char **)options->env;

    reset_signals();
    execvp(options->argv[0], options->argv);
    return (struct failure){STEP_EXEC, errno};
}

static int explain(const struct process_options *options, struct failure failure,
                   struct berth_error *err)
{
    const char *program = options->argv[0];
    errno = failure.cause;
    if (errno == EAGAIN)
        return berth_fail(err, BERTH_REASON_OVERLOADED,
                          "cannot start %s: the limit on processes is reached", program);
    if (failure.step == STEP_SETUP)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start %s", program);
    if (failure.step == STEP_DIRECTORY)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot start %s in %s", program,
                                options->directory);
    if (errno == ENOENT)
        return berth_fail(err, BERTH_REASON_COMMAND_NOT_FOUND, "%s: command not found", program);
    return berth_fail_errno(err, BERTH_REASON_COMMAND_NOT_RUNNABLE, "cannot run %s", program);
}

/* Signals stay blocked in the child, so that none of the parent's handlers runs there. */
static pid_t fork_blocked(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

pid_t process_spawn(const struct process_options *options, struct berth_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return explain(options, (struct failure){STEP_SETUP, errno}, err);
    AUTO(fd_close) int reports = ends[0];
    AUTO(fd_close) int report = ends[1];

    pid_t pid = fork_blocked();
    if (pid < 0)
        return explain(options, (struct failure){STEP_SETUP, errno}, err);
    if (pid == 0) {
        struct failure failure = become_program(options, &report);
        fd_write_all(report, &failure, sizeof failure);
        _exit(EXIT_FAILURE);
    }

    fd_close(&report);
    struct failure failure;
    if (TEMP_FAILURE_RETRY(read(reports, &failure, sizeof failure)) != sizeof failure)
        return pid;
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return explain(options, failure, err);
}

struct watch {
    union {
        uv_poll_t poll;
        uv_signal_t signal;
    } handle;
    int pidfd; /* -1 if it waits for SIGCHLD. */
    pid_t pid;
    process_exit_fn *on_exit;
    void *context;
};

/* If another part of the program has reaped the child, its status is lost, and counts as failure.
 */
static void reap(struct watch *watch)
{
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    if (waitpid(watch->pid, &status, WNOHANG) == 0)
        return;
    handle_close(&watch->handle, watch);
    fd_close(&watch->pidfd);
    watch->on_exit(watch->context, status);
}

static void on_readable(uv_poll_t *handle, UNUSED int status, UNUSED int events)
{
    reap(handle->data);
}

static void on_signal(uv_signal_t *handle, UNUSED int number)
{
    reap(handle->data);
}

/* By a pidfd, which leaves the process's signals to a program that embeds berth. SIGCHLD is for
 * where there is none: under gVisor, or before Linux 5.3. */
void process_watch(uv_loop_t *loop, pid_t pid, process_exit_fn *on_exit, void *context)
{
    struct watch *watch = mem_zalloc(sizeof *watch);
    *watch = (struct watch){.pid = pid, .on_exit = on_exit, .context = context};
    watch->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch->pidfd >= 0 && uv_poll_init(loop, &watch->handle.poll, watch->pidfd) == 0) {
        watch->handle.poll.data = watch;
        uv_poll_start(&watch->handle.poll, UV_READABLE, on_readable);
        return;
    }
    fd_close(&watch->pidfd);
    uv_signal_init(loop, &watch->handle.signal);
    watch->handle.signal.data = watch;
    uv_signal_start(&watch->handle.signal, on_signal, SIGCHLD);
    kill(getpid(), SIGCHLD); /* It may have ended already. */
}

int process_exit_code(int status)
{
    return WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_raise_limit(unsigned resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
