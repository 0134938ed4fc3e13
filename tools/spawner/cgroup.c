/* One sandbox's cgroup. */
#include "tools/spawner/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/spawner/kernel.h"

enum {
    CPU_PERIOD_US = 100000, /* The kernel's default. */
    CPU_LEAST_US = 1000,
    CPU_MOST_MILLIS = 1 << 24,
    PIDS_MOST = 1 << 22,
};

/* How many directories a cgroup has: they are those of the first so many controllers. */
static size_t directory_count(const struct cgroup_pool *pool)
{
    if (pool->version == 1)
        return pool->dirs[CGROUP_CPU] != NULL ? CGROUP_CONTROLLER_COUNT : CGROUP_CPU;
    return pool->version == 2 ? 1 : 0;
}

static int set(const char *pool_dir, const char *id, const char *file, int64_t value)
{
    AUTO(mem_free) char *path = mem_format("%s/%s/%s", pool_dir, id, file);
    return kernel_write(path, "%" PRId64, value);
}

static int limit_memory(const struct cgroup_pool *pool, const char *id, int64_t bytes)
{
    const char *dir = pool->dirs[CGROUP_MEMORY];
    if (set(dir, id, pool->version == 2 ? "memory.max" : "memory.limit_in_bytes", bytes) < 0)
        return -1;
    int swap = pool->version == 2 ? set(dir, id, "memory.swap.max", 0)
                                  : set(dir, id, "memory.memsw.limit_in_bytes", bytes);
    return swap < 0 && errno != ENOENT ? -1 : 0; /* Not every kernel accounts for swap. */
}

static int limit_cpu(const struct cgroup_pool *pool, const char *id, int64_t millis)
{
    int64_t quota = MAX(MIN(millis, CPU_MOST_MILLIS) * (CPU_PERIOD_US / 1000), CPU_LEAST_US);
    const char *dir = pool->dirs[CGROUP_CPU];
    if (pool->version == 2)
        return set(dir, id, "cpu.max", quota);
    /* v1 refuses a quota above an ancestor's, which is then the tighter limit. */
    return set(dir, id, "cpu.cfs_quota_us", quota) < 0 && errno != EINVAL ? -1 : 0;
}

static int set_limits(const struct cgroup_pool *pool, const char *id, const struct spawn_job *job)
{
    if (job->memory_bytes > 0 && limit_memory(pool, id, job->memory_bytes) < 0)
        return -1;
    if (job->cpu_millis > 0 && pool->dirs[CGROUP_CPU] != NULL &&
        limit_cpu(pool, id, job->cpu_millis) < 0)
        return -1;
    if (job->max_processes == 0)
        return 0;
    /* One more, for the process that waits outside. */
    return set(pool->dirs[CGROUP_PIDS], id, "pids.max", MIN(job->max_processes, PIDS_MOST - 1) + 1);
}

int cgroup_create(const struct cgroup_pool *pool, const char *id, const struct spawn_job *job,
                  struct berth_error *err)
{
    for (size_t i = 0; i < directory_count(pool); i++) {
        AUTO(mem_free) char *dir = mem_format("%s/%s", pool->dirs[i], id);
        /* Under v1 too, controllers may share a directory. */
        if (mkdir(dir, 0755) < 0 && errno != EEXIST)
            return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make cgroup %s", dir);
    }
    if (pool->version != 0 && set_limits(pool, id, job) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "cannot set the sandbox's limits under %s", pool->dirs[0]);
    return 0;
}

/* Moving a process takes a global lock, and milliseconds. Under v2 a child can be born in its
 * cgroup, and under v1 a thread can move itself, without that lock. */
pid_t cgroup_fork(const struct cgroup_pool *pool, const char *id)
{
    if (pool->version != 2)
        return fork();
    AUTO(mem_free) char *path = mem_format("%s/%s", pool->dirs[0], id);
    AUTO(fd_close) int dir = open(path, O_PATH | O_CLOEXEC);
    if (dir < 0)
        return -1;
    struct clone_args args = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)dir};
    return (pid_t)syscall(SYS_clone3, &args, sizeof args);
}

int cgroup_join(const struct cgroup_pool *pool, const char *id, struct berth_error *err)
{
    for (size_t i = 0; pool->version == 1 && i < directory_count(pool); i++) {
        if (set(pool->dirs[i], id, "tasks", 0) < 0)
            return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot join cgroup %s/%s",
                                    pool->dirs[i], id);
    }
    return 0;
}

bool cgroup_ran_out(const struct cgroup_pool *pool, const char *id)
{
    if (pool->version == 0)
        return false;
    const char *file = pool->version == 2 ? "memory.events" : "memory.oom_control";
    AUTO(mem_free) char *path = mem_format("%s/%s/%s", pool->dirs[CGROUP_MEMORY], id, file);
    AUTO(mem_free) char *events = kernel_read(AT_FDCWD, path);
    return kernel_number(events, "\noom_kill ") > 0;
}

void cgroup_remove(const struct cgroup_pool *pool, const char *id)
{
    for (size_t i = 0; i < directory_count(pool); i++) {
        AUTO(mem_free) char *dir = mem_format("%s/%s", pool->dirs[i], id);
        rmdir(dir);
    }
}
