#include "tools/spawner/leader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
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

/* By the wall clock, and so it moves when that is set. */
static int64_t boot_time(void)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec;
}

char *leader_boot_id(void)
{
    char *id = kernel_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
    id[strcspn(id, "\n")] = '\0';
    return id;
}

int leader_begin_record(int fd, const char *boot_id)
{
    return dprintf(fd, "session %d booted %" PRId64 " as %s\n", getpid(), boot_time(), boot_id);
}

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

/* In seconds since the machine started, or -1. */
static int64_t start_time(pid_t pid)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/stat", pid);
    AUTO(mem_free) char *fields = kernel_read(AT_FDCWD, path);
    const char *field = strrchr(fields, ')');
    for (int i = 0; i < STAT_FIELDS_TO_START && field != NULL; i++)
        field = strchr(field + 1, ' ');
    return field != NULL ? strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK) : -1;
}

/* Whether the process was there when the record was last written, whatever the clock has done
 * since. */
static bool is_as_old(pid_t pid, const char *path)
{
    AUTO(mem_free) char *text = kernel_read(AT_FDCWD, path);
    AUTO(mem_free) char *boot_id = leader_boot_id();
    int64_t booted = kernel_number(text, " booted "), started = start_time(pid);
    if (booted == 0) /* An earlier release wrote it. */
        booted = boot_time();
    else if (strstr(text, boot_id) == NULL)
        return false;
    struct stat info;
    return started >= 0 && stat(path, &info) == 0 &&
           booted + started <= info.st_mtime + CLOCK_SLACK_SECONDS;
}

/* A leader whose parent died before recording it waits for ever, in that parent's session. */
static struct record find_unrecorded(const char *path)
{
    AUTO(mem_free) char *text = kernel_read(AT_FDCWD, path);
    int64_t session = kernel_number(text, "session ");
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
    if (handle < 0 || !has_namespace(AT_FDCWD, link, record) || !is_as_old(record.leader, path))
        return;
    syscall(SYS_pidfd_send_signal, handle, leader_stop_signal(recipe), NULL, 0);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, -1));
}
