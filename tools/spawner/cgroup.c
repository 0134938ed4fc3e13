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
    /* What a sandbox leaves charged to its cgroup is mostly cache, but may be files on a tmpfs.
     * Past this fraction of the limit, it would count against the next one. */
    RESIDUE_FRACTION = 256,
};

/* How many directories a cgroup has: they are those of the first so many controllers. */
static size_t directory_count(const struct cgroup_pool *pool)
{
    if (pool->version == 1)
        return pool->dirs[CGROUP_CPU] != NULL ? CGROUP_CONTROLLER_COUNT : CGROUP_CPU;
    return pool->version == 2 ? 1 : 0;
}

/* The caller frees it. */
static char *path_in(const char *pool_dir, const struct cgroup *cgroup, const char *file)
{
    return mem_format("%s/%" PRIu64 "/%s", pool_dir, cgroup->number, file);
}

static int set(const char *pool_dir, const struct cgroup *cgroup, const char *file, int64_t value)
{
    AUTO(mem_free) char *path = path_in(pool_dir, cgroup, file);
    return kernel_write(path, "%" PRId64, value);
}

/* The number after `label` in that file, or -1 if it cannot be read. */
static int64_t get(const char *pool_dir, const struct cgroup *cgroup, const char *file,
                   const char *label)
{
    AUTO(mem_free) char *path = path_in(pool_dir, cgroup, file);
    AUTO(mem_free) char *text = kernel_read(AT_FDCWD, path);
    return text[0] != '\0' ? kernel_number(text, label) : -1;
}

static int limit_memory(const struct cgroup_pool *pool, const struct cgroup *cgroup, int64_t bytes)
{
    const char *dir = pool->dirs[CGROUP_MEMORY];
    if (set(dir, cgroup, pool->version == 2 ? "memory.max" : "memory.limit_in_bytes", bytes) < 0)
        return -1;
    int swap = pool->version == 2 ? set(dir, cgroup, "memory.swap.max", 0)
                                  : set(dir, cgroup, "memory.memsw.limit_in_bytes", bytes);
    return swap < 0 && errno != ENOENT ? -1 : 0; /* Not every kernel accounts for swap. */
}

static int limit_cpu(const struct cgroup_pool *pool, const struct cgroup *cgroup, int64_t millis)
{
    int64_t quota = MAX(MIN(millis, CPU_MOST_MILLIS) * (CPU_PERIOD_US / 1000), CPU_LEAST_US);
    const char *dir = pool->dirs[CGROUP_CPU];
    if (pool->version == 2)
        return set(dir, cgroup, "cpu.max", quota);
    /* v1 refuses a quota above an ancestor's, which is then the tighter limit. */
    return set(dir, cgroup, "cpu.cfs_quota_us", quota) < 0 && errno != EINVAL ? -1 : 0;
}

static int set_limits(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    const struct cgroup_limits *limits = &cgroup->limits;
    if (limits->memory_bytes > 0 && limit_memory(pool, cgroup, limits->memory_bytes) < 0)
        return -1;
    if (limits->cpu_millis > 0 && pool->dirs[CGROUP_CPU] != NULL &&
        limit_cpu(pool, cgroup, limits->cpu_millis) < 0)
        return -1;
    if (limits->max_processes == 0)
        return 0;
    /* One more, for the process that waits outside. */
    return set(pool->dirs[CGROUP_PIDS], cgroup, "pids.max",
               MIN(limits->max_processes, PIDS_MOST - 1) + 1);
}

/* Makes what is missing of it, and sets its limits. */
static int set_up(const struct cgroup_pool *pool, const struct cgroup *cgroup,
                  struct berth_error *err)
{
    for (size_t i = 0; i < directory_count(pool); i++) {
        AUTO(mem_free) char *dir = path_in(pool->dirs[i], cgroup, "");
        /* Under v1 too, controllers may share a directory. */
        if (mkdir(dir, 0755) < 0 && errno != EEXIST)
            return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make cgroup %s", dir);
    }
    if (pool->version != 0 && set_limits(pool, cgroup) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "cannot set the sandbox's limits under %s", pool->dirs[0]);
    return 0;
}

static struct cgroup take_spare(struct cgroup_pool *pool, size_t index)
{
    struct cgroup spare = pool->spares[index];
    pool->spare_count--;
    memmove(&pool->spares[index], &pool->spares[index + 1],
            (pool->spare_count - index) * sizeof spare);
    return spare;
}

int cgroup_take(struct cgroup_pool *pool, struct cgroup_limits limits, struct cgroup *out,
                struct berth_error *err)
{
    size_t i = 0;
    while (i < pool->spare_count && memcmp(&pool->spares[i].limits, &limits, sizeof limits) != 0)
        i++;
    if (i < pool->spare_count) {
        *out = take_spare(pool, i);
        /* Somebody outside may have changed the last sandbox's limits, or removed the cgroup. */
        if (set_up(pool, out, NULL) == 0)
            return 0;
        cgroup_remove(pool, out);
    }
    *out = (struct cgroup){.number = ++pool->made, .limits = limits};
    return set_up(pool, out, err);
}

/* Moving a process takes a global lock, and milliseconds. Under v2 a child can be born in its
 * cgroup, and under v1 a thread can move itself, without that lock. */
pid_t cgroup_fork(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    if (pool->version != 2)
        return fork();
    AUTO(mem_free) char *path = path_in(pool->dirs[0], cgroup, "");
    AUTO(fd_close) int dir = open(path, O_PATH | O_CLOEXEC);
    if (dir < 0)
        return -1;
    struct clone_args args = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)dir};
    return (pid_t)syscall(SYS_clone3, &args, sizeof args);
}

int cgroup_join(const struct cgroup_pool *pool, const struct cgroup *cgroup,
                struct berth_error *err)
{
    for (size_t i = 0; pool->version == 1 && i < directory_count(pool); i++) {
        if (set(pool->dirs[i], cgroup, "tasks", 0) < 0)
            return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot join a cgroup in %s",
                                    pool->dirs[i]);
    }
    return 0;
}

static int64_t count_kills(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    const char *file = pool->version == 2 ? "memory.events" : "memory.oom_control";
    return get(pool->dirs[CGROUP_MEMORY], cgroup, file, "\noom_kill ");
}

bool cgroup_ran_out(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    return pool->version != 0 && count_kills(pool, cgroup) > 0;
}

void cgroup_remove(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    for (size_t i = 0; i < directory_count(pool); i++) {
        AUTO(mem_free) char *dir = path_in(pool->dirs[i], cgroup, "");
        rmdir(dir);
    }
}

static bool is_as_new(const struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    const char *usage = pool->version == 2 ? "memory.current" : "memory.usage_in_bytes";
    int64_t residue = get(pool->dirs[CGROUP_MEMORY], cgroup, usage, "");
    return residue >= 0 && residue <= cgroup->limits.memory_bytes / RESIDUE_FRACTION &&
           get(pool->dirs[CGROUP_PIDS], cgroup, "pids.current", "") == 0 &&
           count_kills(pool, cgroup) == 0;
}

void cgroup_give_back(struct cgroup_pool *pool, const struct cgroup *cgroup)
{
    if (pool->version == 0 || !is_as_new(pool, cgroup)) {
        cgroup_remove(pool, cgroup);
        return;
    }
    cgroup_trim_spares(pool, CGROUP_MOST_SPARES - 1);
    pool->spares[pool->spare_count++] = *cgroup;
}

void cgroup_trim_spares(struct cgroup_pool *pool, size_t most)
{
    while (pool->spare_count > most) {
        struct cgroup oldest = take_spare(pool, 0);
        cgroup_remove(pool, &oldest);
    }
}
