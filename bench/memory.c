#include "bench/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "actors/content/walk.h"
#include "bench/bench.h"
#include "runtime/base/fd.h"

enum {
    PROC_FILE_LIMIT = 1 << 20
};

/* The number after `label` at the start of a line; 0 for a process that has gone. */
static long read_field(pid_t pid, const char *file, const char *label)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/%s", pid, file);
    AUTO(mem_free) char *line_start = mem_format("\n%s:", label);
    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, PROC_FILE_LIMIT, &text) < 0 && errno != ENOENT &&
        errno != ESRCH)
        bench_fail("read %s: %s", path, strerror(errno));
    const char *found = strstr(buf_text(&text), line_start);
    return found != NULL ? strtol(found + strlen(line_start), NULL, 10) : 0;
}

double memory_of(pid_t pid)
{
    /* Only root may see the maps of the proxy's process. All that is resident bounds its share. */
    AUTO(mem_free) char *path = mem_format("/proc/%d/smaps_rollup", pid);
    AUTO(fd_close) int maps = open(path, O_RDONLY | O_CLOEXEC);
    if (maps < 0 && errno == EACCES)
        return (double)read_field(pid, "status", "VmRSS") * 1024;
    return (double)read_field(pid, "smaps_rollup", "Pss") * 1024;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    while (pid > 0) {
        pid = (pid_t)read_field(pid, "status", "PPid");
        if (pid == ancestor)
            return true;
    }
    return false;
}

static struct strlist list_processes(void)
{
    struct strlist names = {0};
    AUTO(fd_close) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (proc < 0 || walk_list(proc, &names) < 0)
        bench_fail("read /proc: %s", strerror(errno));
    return names;
}

struct memory memory_below(pid_t ancestor)
{
    AUTO(strlist_free) struct strlist names = list_processes();
    struct memory memory = {0};
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (descends_from(pid, ancestor)) {
            memory.bytes += memory_of(pid);
            memory.processes++;
        }
    }
    return memory;
}

double processor_seconds(pid_t pid)
{
    AUTO(strlist_free) struct strlist names = list_processes();
    double seconds = 0;
    for (size_t i = 0; i < names.count; i++) {
        pid_t each = (pid_t)strtol(names.items[i], NULL, 10);
        clockid_t clock;
        struct timespec used;
        if (each > 0 && (each == pid || read_field(each, "status", "PPid") == pid) &&
            clock_getcpuclockid(each, &clock) == 0 && clock_gettime(clock, &used) == 0)
            seconds += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    }
    return seconds;
}
