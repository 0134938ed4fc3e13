#include "tools/host/work.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "actors/host/shared/archive.h"
#include "proto/reasons.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "tools/host/tenant.h"

enum {
    COMPLAINT_LIMIT = 2048
};

static int list(const char *directory, struct strlist *names, struct berth_error *err)
{
    AUTO(fd_close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || walk_list(fd, names) < 0 || fchdir(fd) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot read %s", directory);
    return 0;
}

static int clone_here(const char *repo, struct berth_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot run git");
    setenv("GIT_TERMINAL_PROMPT", "0", true);
    char *const argv[] = {"git", "clone", "--quiet", "--", (char *)repo, ".", NULL};
    pid_t pid = process_spawn(&(struct process_options){argv, .stdio = {-1, -1, ends[1]}}, err);
    close(ends[1]);
    AUTO(buf_free) struct buf complaint = {0};
    fd_read_all(ends[0], COMPLAINT_LIMIT, &complaint);
    close(ends[0]);
    int status = 0;
    if (pid < 0)
        return berth_fail_context(err, "cannot clone %s", repo);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status != 0)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "cannot clone %s: %s", repo,
                          buf_text(&complaint));
    return 0;
}

static int put(const struct spawn_job *job, const char *repo, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist before = {0};
    AUTO(strlist_free) struct strlist after = {0};
    if (tenant_become(job, err) < 0 || list(job->mount_path, &before, err) < 0)
        return -1;
    for (size_t i = 0; i < before.count; i++)
        if (tree_remove(AT_FDCWD, before.items[i], err) < 0)
            return -1;
    if (work_unpack(TENANT_FIRST_FD, ".", INT64_MAX, err) < 0 || list(".", &after, err) < 0)
        return -1;
    return repo != NULL && after.count == 0 ? clone_here(repo, err) : 0;
}

/* Returns 0 in the child, and otherwise the other end of the child's socket, or -1. */
static int fork_with_socket(int log)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pid_t pid = tenant_fork(log, &ends[1], 1);
    if (pid == 0)
        return 0;
    close(ends[1]);
    if (pid < 0)
        fd_close(&ends[0]);
    return ends[0];
}

int work_put(const struct spawn_job *job, const char *repo, int log)
{
    int fd = fork_with_socket(log);
    if (fd != 0)
        return fd;
    struct berth_error err = {0};
    dprintf(TENANT_FIRST_FD, "%s", put(job, repo, &err) < 0 ? err.message : TUNNEL_DONE);
    _exit(EXIT_SUCCESS);
}

int work_get(const struct spawn_job *job, int log)
{
    int fd = fork_with_socket(log);
    if (fd != 0)
        return fd;
    struct berth_error err = {0};
    if (tenant_become(job, &err) == 0 && work_pack(job->mount_path, TENANT_FIRST_FD, &err) == 0)
        _exit(EXIT_SUCCESS);
    close(TENANT_FIRST_FD);
    dprintf(STDERR_FILENO, "berth-host: cannot send the work: %s\n", err.message);
    _exit(EXIT_FAILURE);
}
