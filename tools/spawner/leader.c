#include "tools/spawner/leader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "tools/spawner/kernel.h"

enum {
    STAT_FIELDS_TO_START = 20, /* In /proc/PID/stat, from the name to the start time. */
    CLOCK_SLACK_SECONDS = 2,
};

struct record leader_read_record(const struct recipe *recipe, const char *path)
{
    AUTO(mem_free) char *text = kernel_read(AT_FDCWD, path);
    return recipe->parse_record(text);
}

static bool has_namespace(int dir, const char *path, struct record record)
{
    struct stat info;
    return fstatat(dir, path, &info, 0) == 0 && info.st_ino == record.pid_namespace;
}

int leader_open_proc(struct record record)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/root/proc", record.leader);
    AUTO(fd_close) int proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Until the sandbox has its root, this is the machine's /proc. */
    return proc >= 0 && has_namespace(proc, "1/ns/pid", record) ? fd_take(&proc) : -1;
}

static bool started_by(pid_t pid, time_t when)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/stat", pid);
    AUTO(mem_free) char *fields = kernel_read(AT_FDCWD, path);
    const char *field = strrchr(fields, ')');
    for (int i = 0; i < STAT_FIELDS_TO_START && field != NULL; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (field == NULL || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
        return false;
    time_t age = uptime.tv_sec - strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK);
    return time(NULL) - age <= when + CLOCK_SLACK_SECONDS;
}

/* A leader whose parent died before recording it waits for ever, in that parent's session. */
static struct record find_unrecorded(const char *path)
{
    AUTO(mem_free) char *text = kernel_read(AT_FDCWD, path);
    int64_t session = kernel_number(text, RECORD_SESSION);
    AUTO(kernel_close_dir) DIR *entries = session > 0 ? opendir("/proc") : NULL;
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        pid_t pid = (pid_t)kernel_number(entry->d_name, "");
        if (pid <= 0 || getsid(pid) != session)
            continue;
        AUTO(mem_free) char *link = mem_format("/proc/%d/ns/pid", pid);
        struct stat info;
        if (stat(link, &info) < 0)
            continue;
        struct record found = {.leader = pid, .pid_namespace = info.st_ino};
        if (!has_namespace(AT_FDCWD, "/proc/self/ns/pid", found))
            return found;
    }
    return (struct record){0};
}

int leader_stop_signal(const struct recipe *recipe)
{
    return recipe->has_keeper ? SIGTERM : SIGKILL;
}

void leader_end(const struct recipe *recipe, const char *path)
{
    struct record record = leader_read_record(recipe, path);
    if (record.pid_namespace == 0)
        record = find_unrecorded(path);
    AUTO(fd_close) int handle = (int)syscall(SYS_pidfd_open, record.leader, 0);
    AUTO(mem_free) char *link = mem_format("/proc/%d/ns/pid", record.leader);

    /* The numbers of namespaces are reused too, but not by a process older than the record. */
    struct stat info;
    if (handle < 0 || stat(path, &info) < 0 || !has_namespace(AT_FDCWD, link, record) ||
        !started_by(record.leader, info.st_mtime))
        return;
    syscall(SYS_pidfd_send_signal, handle, leader_stop_signal(recipe), NULL, 0);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, -1));
}
