#include "tools/host/tenant.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/spawner/confine/filter.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    TENANT_ID = 65532,
    CHILDREN_LIMIT = 16 << 20,
};

pid_t tenant_fork(int log, const int *kept, size_t count)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    setsid();
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    /* By way of higher numbers, since one may sit where another is going. */
    const int end = TENANT_FIRST_FD + (int)count;
    AUTO(mem_free) int *moved = mem_array(count, sizeof *moved);
    for (size_t i = 0; i < count; i++)
        moved[i] = fcntl(kept[i], F_DUPFD, end);
    for (size_t i = 0; i < count; i++)
        if (dup2(moved[i], TENANT_FIRST_FD + (int)i) < 0)
            _exit(EXIT_FAILURE);
    closefrom(end);
    return 0;
}

static int make_directory(const char *path, struct berth_error *err)
{
    AUTO(mem_free) char *above = mem_strdup(path);
    for (char *slash = above; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(above, 0755);
    }
    struct stat status;
    if ((mkdir(path, 0755) < 0 && errno != EEXIST) || lstat(path, &status) < 0 ||
        (geteuid() == 0 && (status.st_mode & S_ISVTX) == 0 &&
         lchown(path, TENANT_ID, TENANT_ID) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "the class's filesystem needs a mountPath that the sandbox's user "
                                "can make; %s",
                                path);
    return 0;
}

static int confine(struct berth_error *err)
{
    if (geteuid() == 0 &&
        (setgroups(0, NULL) < 0 || setgid(TENANT_ID) < 0 || setuid(TENANT_ID) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot give up root");
    prctl(PR_SET_DUMPABLE, 0); /* A change of user may undo that, and the token is in memory. */
    AUTO(buf_free) struct buf filter = {0};
    if (filter_compile(FILTER_USUAL, &filter, err) < 0)
        return -1;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    const struct sock_fprog program = {(unsigned short)(filter.length / sizeof(struct sock_filter)),
                                       (void *)filter.data};
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot confine the tools");
    return 0;
}

/* Of the image's variables only PATH stays: a provider may have put its own secrets among them. */
static void take_environment(const struct spawn_job *job)
{
    AUTO(mem_free) char *path = mem_strdup(getenv("PATH"));
    clearenv();
    setenv("PATH", path != NULL ? path : USUAL_PATH, true);
    setenv("HOME", "/tmp", true);
    setenv("LANG", "C.UTF-8", true);
    for (size_t i = 0; i < job->env.count; i++)
        putenv(job->env.items[i]);
}

int tenant_become(const struct spawn_job *job, struct berth_error *err)
{
    umask(022);
    for (size_t i = 0; i < job->scratch_count; i++)
        if (make_directory(job->scratch[i].path, err) < 0)
            return -1;
    if (make_directory(job->mount_path, err) < 0 || confine(err) < 0)
        return -1;
    take_environment(job);
    return 0;
}

/* The host is a subreaper, so the children of each that dies become its own. */
void tenant_end_all(void)
{
    AUTO(mem_free) char *path = mem_format("/proc/self/task/%d/children", getpid());
    for (bool found = true; found;) {
        AUTO(buf_free) struct buf list = {0};
        fd_read_file(AT_FDCWD, path, CHILDREN_LIMIT, &list);
        char *rest = (char *)buf_text(&list);
        found = false;
        for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0; found = true) {
            kill(-pid, SIGKILL);
            if (kill(pid, SIGKILL) < 0)
                return;
            TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        }
    }
}
