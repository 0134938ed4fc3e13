#include "tools/spawner/family.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/spawner/kernel.h"

/* 0 if it has gone. Its name, which may hold anything, is followed by ") STATE PARENT". */
static pid_t parent_of(pid_t pid)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/stat", pid);
    AUTO(mem_free) char *fields = kernel_read(AT_FDCWD, path);
    const char *rest = strrchr(fields, ')');
    return rest != NULL ? (pid_t)kernel_number(rest + strlen(") S"), "") : 0;
}

bool family_descends(pid_t pid, pid_t ancestor)
{
    while (pid > 1) {
        pid = parent_of(pid);
        if (pid == ancestor)
            return true;
    }
    return false;
}

static bool is_child(pid_t pid)
{
    siginfo_t info;
    return pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* No fork escapes a signal to a group. Until the child is reaped, neither id can be reused. */
static void kill_child(pid_t pid)
{
    pid_t group = getpgid(pid);
    if (group > 1 && getsid(pid) != getsid(0))
        kill(-group, SIGKILL);
    kill(pid, SIGKILL);
}

/* All are killed before any is reaped, so that none can use the room that the others leave. */
static bool end_children(bool (*spare)(const void *context, pid_t pid), const void *context)
{
    AUTO(mem_free) pid_t *killed = NULL;
    size_t count = 0;
    AUTO(kernel_close_dir) DIR *entries = opendir("/proc");
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        pid_t pid = (pid_t)kernel_number(entry->d_name, "");
        if (!is_child(pid) || (spare != NULL && spare(context, pid)))
            continue;
        kill_child(pid);
        killed = mem_resize(killed, count + 1, sizeof *killed);
        killed[count++] = pid;
    }
    /* One that is traced cannot be reaped until its tracer has gone, in a later round. */
    for (size_t i = 0; i < count; i++)
        waitpid(killed[i], NULL, WNOHANG);
    return count > 0;
}

void family_end(bool (*spare)(const void *context, pid_t pid), const void *context)
{
    while (end_children(spare, context))
        poll(NULL, 0, 1);
}
