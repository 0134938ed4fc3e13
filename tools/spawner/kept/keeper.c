#include "tools/spawner/kept/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"
#include "tools/spawner/family.h"
#include "tools/spawner/kernel.h"

enum {
    TERMINALS_FD = STDERR_FILENO + 1
};

/* Returns false once nobody can ask. */
static bool serve_terminal(void)
{
    char request;
    if (read(TERMINALS_FD, &request, 1) <= 0)
        return false;
    int ends[2];
    bool opened = openpty(&ends[0], &ends[1], NULL, NULL, NULL) == 0;
    for (size_t i = 0; i < COUNT(ends); i++) {
        if (opened) {
            socket_send_fd(TERMINALS_FD, "", 1, ends[i]);
            close(ends[i]);
        } else {
            send(TERMINALS_FD, "", 1, MSG_NOSIGNAL);
        }
    }
    return true;
}

/* Returns the code to exit with. */
static int watch(pid_t first, const sigset_t *awaited)
{
    struct pollfd sources[] = {{.fd = signalfd(-1, awaited, 0), .events = POLLIN},
                               {.fd = TERMINALS_FD, .events = POLLIN}};
    while (sources[0].fd >= 0 && TEMP_FAILURE_RETRY(poll(sources, COUNT(sources), -1)) > 0) {
        if (sources[1].revents != 0 && !serve_terminal())
            sources[1].fd = -1;
        struct signalfd_siginfo caught;
        if (sources[0].revents == 0 || read(sources[0].fd, &caught, sizeof caught) < 0)
            continue;
        if (caught.ssi_signo == SIGTERM)
            return process_exit_code(SIGTERM);
        int status;
        if (waitpid(first, &status, WNOHANG) == first)
            return process_exit_code(status);
    }
    return EXIT_FAILURE;
}

static _Noreturn void keep(const struct launch *launch, pid_t first, int terminals,
                           const sigset_t *awaited)
{
    prctl(PR_SET_NAME, "berth-keeper");
    dup2(terminals, TERMINALS_FD);
    fcntl(TERMINALS_FD, F_SETFL, O_NONBLOCK);
    closefrom(TERMINALS_FD + 1); /* The rest are the sandbox's, and the spawner's. */
    int code = watch(first, awaited);
    family_end(NULL, NULL);
    tree_remove(AT_FDCWD, launch->scratch_dir, NULL);
    _exit(code);
}

static int write_record(int fd)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return -1;
    return dprintf(fd, "keeper %d\nnamespace %ju\n", getpid(), (uintmax_t) namespace.st_ino);
}

struct record keeper_parse_record(const char *text)
{
    pid_t keeper = (pid_t)kernel_number(text, "keeper ");
    return (struct record){.leader = keeper,
                           .pid_namespace = (ino_t)kernel_number(text, "namespace "),
                           .ran = keeper != 0};
}

int keeper_fork(const struct launch *launch, struct berth_error *err)
{
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGPIPE);
    int ends[2];
    if (sigprocmask(SIG_BLOCK, &awaited, &before) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 ||
        getppid() != launch->spawner || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        write_record(launch->record_fd) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot keep the sandbox");

    pid_t first = fork();
    if (first > 0)
        keep(launch, first, ends[0], &awaited);
    if (first < 0 || setsid() < 0 || sigprocmask(SIG_SETMASK, &before, NULL) < 0 ||
        fcntl(ends[1], F_SETFD, 0) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot fork the sandbox");
    return ends[1];
}
