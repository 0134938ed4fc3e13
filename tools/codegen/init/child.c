#include "tools/codegen/init/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"

/* Both ends of stdin, stdout and stderr. */
struct plumbing {
    int ours[3], theirs[3];
};

static void plumbing_close(struct plumbing *plumbing)
{
    for (size_t i = 0; i < COUNT(plumbing->ours); i++) {
        fd_close(&plumbing->ours[i]);
        fd_close(&plumbing->theirs[i]);
    }
}

static int open_pipe(int *reader, int *writer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *reader = ends[0];
    *writer = ends[1];
    return 0;
}

static int copy_fd(int fd, int *copy)
{
    *copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *copy;
}

static int receive_end(int terminals, int *end)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = terminals, .events = POLLIN}, 1, -1));
    return socket_receive_fd(terminals, end);
}

static int ask_for_terminal(int terminals, int *master, int *slave)
{
    if (fd_write_all(terminals, "", 1) < 0 || receive_end(terminals, master) < 0 ||
        receive_end(terminals, slave) < 0)
        return -1;
    errno = ENOSPC;
    return *master >= 0 && *slave >= 0 ? 0 : -1;
}

static int open_terminal(int terminals, struct channel_size size, int *master, int *slave)
{
    struct termios modes;
    int opened = terminals >= 0 ? ask_for_terminal(terminals, master, slave)
                                : openpty(master, slave, NULL, NULL, NULL);
    if (opened < 0 || tcgetattr(*slave, &modes) < 0)
        return -1;
    child_resize(*master, size);
    modes.c_iflag |= IUTF8;
    return tcsetattr(*slave, TCSANOW, &modes);
}

static int plumb(const struct channel_run *run, int terminals, int ours[3], int theirs[3])
{
    if (run->terminal) {
        if (open_terminal(terminals, run->size, &ours[0], &theirs[0]) < 0 ||
            copy_fd(ours[0], &ours[1]) < 0 || copy_fd(theirs[0], &theirs[1]) < 0)
            return -1;
    } else if (open_pipe(&theirs[0], &ours[0]) < 0 || open_pipe(&ours[1], &theirs[1]) < 0) {
        return -1;
    }
    return run->merged ? copy_fd(theirs[1], &theirs[2]) : open_pipe(&ours[2], &theirs[2]);
}

/* Stands in for a login shell: passes signals on to the command, and exits as it does. */
static _Noreturn void lead_session(pid_t command)
{
    closefrom(STDERR_FILENO + 1);
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        int number = sigwaitinfo(&all, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(-command, number);

        int status;
        if (waitpid(command, &status, WNOHANG | WUNTRACED) != command)
            continue;
        if (!WIFSTOPPED(status)) {
            tcsetpgrp(STDIN_FILENO, getpgrp());
            _exit(process_exit_code(status));
        }
        if (WSTOPSIG(status) == SIGTSTP) /* There is no prompt here at which to type `fg`. */
            kill(-command, SIGCONT);
    }
}

/* When a session's leader exits, its terminal's foreground group gets SIGHUP. Were the command the
 * leader, that would end the server of `sh -c 'server &'`. So it runs under a leader that takes
 * the foreground back first. */
static int take_terminal(void)
{
    if (ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
        return -1;
    pid_t command = _Fork();
    if (command > 0)
        lead_session(command);
    if (command < 0 || setpgid(0, 0) < 0)
        return -1;
    return tcsetpgrp(STDIN_FILENO, getpid());
}

static void add_environment(struct strlist *env, const char *term)
{
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!text_starts_with(*entry, "TERM="))
            strlist_add(env, *entry);
    }
    strlist_addf(env, "TERM=%s", term);
}

pid_t child_start(const struct channel_run *run, int terminals, int ends[3],
                  struct berth_error *err)
{
    AUTO(plumbing_close) struct plumbing plumbing = {{-1, -1, -1}, {-1, -1, -1}};
    if (plumb(run, terminals, plumbing.ours, plumbing.theirs) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot open %s in the sandbox",
                                run->terminal ? "a terminal" : "pipes");
    AUTO(strlist_free) struct strlist env = {0};
    if (run->term != NULL)
        add_environment(&env, run->term);

    const struct process_options options = {
        .argv = run->argv.items,
        .env = env.items,
        .stdio = {plumbing.theirs[0], plumbing.theirs[1], plumbing.theirs[2]},
        .expendable = true,
        .prepare = run->terminal ? take_terminal : NULL,
    };
    pid_t pid = process_spawn(&options, err);
    for (size_t i = 0; pid > 0 && i < COUNT(plumbing.ours); i++)
        ends[i] = fd_take(&plumbing.ours[i]);
    return pid;
}

void child_resize(int fd, struct channel_size size)
{
    ioctl(fd, TIOCSWINSZ, &(struct winsize){.ws_row = size.rows, .ws_col = size.columns});
}

void child_kill(pid_t leader)
{
    kill(-leader, SIGKILL);
    DIR *processes = opendir("/proc");
    if (processes == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        pid_t group = pid > 0 && getsid(pid) == leader ? getpgid(pid) : -1;
        if (group > 1)
            kill(-group, SIGKILL);
    }
    closedir(processes);
}

_Noreturn void child_end_all(int status)
{
    if (getpid() == 1 && kill(-1, SIGKILL) == 0)
        while (wait(NULL) > 0 || errno == EINTR)
            continue;
    _exit(status);
}
