/* Finding a place for cgroups, and clearing it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tools/spawner/cgroup.h"
#include "tools/spawner/kernel.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define POOL_PREFIX "/berth-"

enum {
    POOL_NAME_BYTES = 6,
    SWEEP_TRIES = 5000,
    SWEEP_PAUSE_US = 2000,
};

static const char *const controller_names[] = {
    [CGROUP_MEMORY] = "memory", [CGROUP_PIDS] = "pids", [CGROUP_CPU] = "cpu"};

static bool lists(const char *words, const char *word)
{
    AUTO(mem_free) char *copy = mem_strdup(words);
    for (char *rest = copy; rest != NULL;) {
        if (text_equal(strsep(&rest, ", \n"), word))
            return true;
    }
    return false;
}

/* This process's cgroup for a v1 controller, or for "" its v2 one. NULL if it has none. */
static char *own_cgroup(const char *controller)
{
    AUTO(mem_free) char *table = kernel_read(AT_FDCWD, "/proc/self/cgroup");
    for (char *rest = table; rest != NULL;) {
        char *line = strsep(&rest, "\n");
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line != NULL && lists(controllers, controller))
            return mem_strdup(line);
    }
    return NULL;
}

/* Returns the new directory, or NULL. */
static char *make_pool(const char *parent, const char *name, int ledger)
{
    AUTO(mem_free) char *dir = mem_format("%s" POOL_PREFIX "%s", parent, name);
    if (access(parent, W_OK) < 0 || fd_write_all(ledger, dir, strlen(dir) + 1) < 0 ||
        (mkdir(dir, 0755) < 0 && errno != EEXIST))
        return NULL;
    return mem_take(&dir);
}

static void open_v1(struct cgroup_pool *pool, const char *name, int ledger)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        AUTO(mem_free) char *own = own_cgroup(controller_names[i]);
        if (own == NULL)
            continue;
        AUTO(mem_free) char *top = mem_format(CGROUP_ROOT "/%s", controller_names[i]);
        AUTO(mem_free) char *parent = mem_format("%s%s", top, text_equal(own, "/") ? "" : own);
        /* A container often has its own cgroup mounted at the top. */
        pool->dirs[i] = make_pool(access(parent, F_OK) == 0 ? parent : top, name, ledger);
    }
    pool->version = 1;
}

static bool hands_down_controllers(const char *dir)
{
    AUTO(mem_free) char *path = mem_format("%s/cgroup.subtree_control", dir);
    AUTO(mem_free) char *enabled = kernel_read(AT_FDCWD, path);
    return lists(enabled, "memory") && lists(enabled, "pids");
}

/* Only the root cgroup can both hold processes and hand controllers down, so anywhere else the
 * pool goes beside this process's own. */
static void open_v2(struct cgroup_pool *pool, const char *name, int ledger)
{
    AUTO(mem_free) char *own = own_cgroup("");
    AUTO(mem_free) char *parent = mem_format(CGROUP_ROOT "%s", own != NULL ? own : "/");
    *strrchr(parent, '/') = '\0';
    AUTO(mem_free) char *procs = mem_format("%s/cgroup.procs", parent);
    if (!hands_down_controllers(parent) || access(procs, W_OK) < 0)
        return;
    AUTO(mem_free) char *dir = make_pool(parent, name, ledger);
    if (dir == NULL)
        return;

    AUTO(mem_free) char *control = mem_format("%s/cgroup.subtree_control", dir);
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        if (kernel_write(control, "+%s", controller_names[i]) == 0)
            pool->dirs[i] = mem_strdup(dir);
    }
    pool->version = 2;
}

struct cgroup_pool cgroup_pool_open(const char *ledger)
{
    struct cgroup_pool pool = {0};
    AUTO(fd_close) int fd = open(ledger, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO(mem_free) char *name = random_hex(POOL_NAME_BYTES);
    if (access(CGROUP_ROOT "/cgroup.controllers", F_OK) == 0)
        open_v2(&pool, name, fd);
    else
        open_v1(&pool, name, fd);

    if (pool.dirs[CGROUP_MEMORY] == NULL || pool.dirs[CGROUP_PIDS] == NULL)
        cgroup_pool_remove(&pool);
    return pool;
}

static void kill_members(const char *dir)
{
    AUTO(mem_free) char *path = mem_format("%s/cgroup.procs", dir);
    AUTO(mem_free) char *members = kernel_read(AT_FDCWD, path);
    char *rest = members;
    for (long pid; (pid = strtol(rest, &rest, 10)) > 0;)
        kill((pid_t)pid, SIGKILL);
}

static void remove_tree(const char *dir)
{
    AUTO(kernel_close_dir) DIR *entries = opendir(dir);
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        AUTO(mem_free) char *path = mem_format("%s/%s", dir, entry->d_name);
        if (entry->d_type == DT_DIR)
            remove_tree(path);
    }
    for (int tries = 0; rmdir(dir) < 0 && errno == EBUSY && tries < SWEEP_TRIES; tries++) {
        kill_members(dir);
        usleep(SWEEP_PAUSE_US);
    }
}

void cgroup_pool_remove(struct cgroup_pool *pool)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        if (pool->dirs[i] != NULL)
            remove_tree(pool->dirs[i]);
        mem_free(&pool->dirs[i]);
    }
    pool->version = 0;
}

void cgroup_pool_sweep(const char *ledger)
{
    AUTO(buf_free) struct buf dirs = {0};
    fd_read_file(AT_FDCWD, ledger, KERNEL_FILE_LIMIT, &dirs);
    for (size_t at = 0; at < dirs.length; at += strlen(dirs.data + at) + 1) {
        const char *dir = dirs.data + at;
        /* An entry that was cut short could name a cgroup that is not berth's. */
        if (text_starts_with(dir, CGROUP_ROOT "/") &&
            text_starts_with(strrchr(dir, '/'), POOL_PREFIX))
            remove_tree(dir);
    }
    unlink(ledger);
}
