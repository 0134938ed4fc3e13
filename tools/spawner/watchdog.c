#include "tools/spawner/watchdog.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "tools/spawner/family.h"
#include "tools/spawner/kernel.h"

struct census {
    int64_t total_kib;
    int64_t worst_score;
    long worst;
};

typedef int64_t measure_fn(int process);

/* Quick, but it counts a page once for each process that shares it. */
static int64_t resident_kib(int process)
{
    AUTO(mem_free) char *status = kernel_read(process, "status");
    return kernel_number(status, "\nRssAnon:") + kernel_number(status, "\nRssShmem:") +
           kernel_number(status, "\nVmSwap:");
}

static int64_t proportional_kib(int process)
{
    AUTO(mem_free) char *maps = kernel_read(process, "smaps_rollup");
    if (maps[0] == '\0') /* As when the process is not dumpable. */
        return resident_kib(process);
    return kernel_number(maps, "\nPss_Anon:") + kernel_number(maps, "\nPss_Shmem:") +
           kernel_number(maps, "\nSwapPss:");
}

/* A process is weighed as the kernel would: its adjustment is in thousandths of the limit. */
static struct census take_census(int proc, pid_t keeper, measure_fn *measure, int64_t limit_kib)
{
    struct census census = {0};
    AUTO(kernel_close_dir) DIR *entries = fdopendir(openat(proc, ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (keeper != 0 && !family_descends((pid_t)pid, keeper))
            continue;
        AUTO(fd_close) int process = pid > 0 ? openat(proc, entry->d_name, O_PATH | O_CLOEXEC) : -1;
        int64_t kib = process >= 0 ? measure(process) : 0;
        if (kib == 0)
            continue;
        AUTO(mem_free) char *adjustment = kernel_read(process, "oom_score_adj");
        int64_t score = kib + kernel_number(adjustment, "") * (limit_kib / 1000);
        census.total_kib += kib;
        if (census.worst == 0 || score > census.worst_score) {
            census.worst = pid;
            census.worst_score = score;
        }
    }
    return census;
}

long watchdog_enforce(int proc, pid_t keeper, int64_t limit)
{
    int64_t limit_kib = limit / 1024;
    if (take_census(proc, keeper, resident_kib, limit_kib).total_kib <= limit_kib)
        return 0;
    struct census census = take_census(proc, keeper, proportional_kib, limit_kib);
    if (census.total_kib <= limit_kib)
        return 0;

    AUTO(mem_free) char *name = mem_format("%ld", census.worst);
    AUTO(fd_close) int process = openat(proc, name, O_RDONLY | O_CLOEXEC);
    return syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0) == 0 ? census.worst : 0;
}
