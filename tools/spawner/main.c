/* berth-spawner: the parent of every local sandbox. The service starts it, because forking a small
 * process is quick, and because something must outlive the service to clear up after it.
 *
 *     berth-spawner VERSION serve|scoped|sweep LAUNCHER STATE_DIR PROGRAM_DIR */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/spawner/kernel.h"
#include "tools/spawner/leader.h"
#include "tools/spawner/scope.h"
#include "tools/spawner/spawner.h"

enum {
    ARG_VERSION = 1,
    ARG_MODE,
    ARG_LAUNCHER,
    ARG_STATE_DIR,
    ARG_PROGRAM_DIR,
    ARG_COUNT
};

enum {
    OPEN_FILES = 65536 /* For the spawner and each sandbox, as far as the hard limit allows. */
};

static const struct recipe *find_recipe(const char *name)
{
    static const struct recipe *const recipes[] = {&bwrap_recipe, &gvisor_recipe, &landlock_recipe,
                                                   &none_recipe};
    for (size_t i = 0; i < COUNT(recipes); i++) {
        if (text_equal(recipes[i]->name, name))
            return recipes[i];
    }
    return NULL;
}

/* A system account's "home" is often a directory that is not its own, such as / or /usr/sbin. */
static void add_home(struct strlist *homes, const char *path)
{
    AUTO(mem_free) char *home = path != NULL ? realpath(path, NULL) : NULL;
    struct stat info;
    if (home != NULL && !text_equal(home, "/") && !strlist_has(homes, home) &&
        stat(home, &info) == 0 && info.st_uid == geteuid())
        strlist_add(homes, home);
}

static int find_places(struct places *places, char **argv, struct berth_error *err)
{
    places->state_dir = realpath(argv[ARG_STATE_DIR], NULL);
    if (places->state_dir == NULL)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "%s", argv[ARG_STATE_DIR]);
    places->program_dir = realpath(argv[ARG_PROGRAM_DIR], NULL);
    if (places->program_dir == NULL)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "%s", argv[ARG_PROGRAM_DIR]);

    const struct passwd *user = getpwuid(geteuid());
    add_home(&places->homes, user != NULL ? user->pw_dir : NULL);
    add_home(&places->homes, getenv("HOME"));
    return 0;
}

/* Waits for an earlier spawner to go. Returns the descriptor that holds the lock. */
static int lock_run_dir(const struct spawner *spawner, struct berth_error *err)
{
    AUTO(mem_free) char *parent = mem_format("%s/run", spawner->places.state_dir);
    mkdir(parent, 0700);
    if (mkdir(spawner->run_dir, 0700) < 0 && errno != EEXIST)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make %s", spawner->run_dir);
    AUTO(fd_close) int lock = open(spawner->run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot lock %s", spawner->run_dir);
    return fd_take(&lock);
}

static void sweep(const struct spawner *spawner, const char *ledger)
{
    cgroup_pool_sweep(ledger);
    AUTO(kernel_close_dir) DIR *entries = opendir(spawner->run_dir);
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        AUTO(mem_free) char *path = mem_format("%s/%s", spawner->run_dir, entry->d_name);
        if (text_ends_with(path, RECORD_SUFFIX))
            leader_end(spawner->recipe, path);
        unlink(path);
    }
    /* What is left is scratch, in which nothing runs any longer. */
    AUTO(kernel_close_dir) DIR *rest = opendir(spawner->run_dir);
    for (const struct dirent *entry; (entry = kernel_next_entry(rest)) != NULL;)
        tree_remove(dirfd(rest), entry->d_name, NULL);
}

static void open_cgroups(struct spawner *spawner, const char *ledger, char **argv)
{
    bool scoped = text_equal(argv[ARG_MODE], "scoped");
    if (scoped)
        scope_settle();
    spawner->cgroups = cgroup_pool_open(ledger);
    if (spawner->cgroups.dirs[CGROUP_CPU] == NULL && !scoped && scope_available()) {
        cgroup_pool_remove(&spawner->cgroups);
        argv[ARG_MODE] = "scoped";
        scope_exec(argv);
    }
}

static void raise_open_files(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, OPEN_FILES);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int run(struct spawner *spawner, char **argv, struct berth_error *err)
{
    if (find_places(&spawner->places, argv, err) < 0)
        return -1;
    spawner->run_dir = spawn_run_dir(spawner->places.state_dir, spawner->recipe->name);
    AUTO(fd_close) int lock = lock_run_dir(spawner, err);
    if (lock < 0)
        return -1;
    AUTO(mem_free) char *ledger = mem_format("%s/cgroups", spawner->run_dir);
    sweep(spawner, ledger);
    if (text_equal(argv[ARG_MODE], "sweep"))
        return 0;

    spawner->recipe_state = spawner->recipe->prepare(err);
    if (spawner->recipe_state == NULL)
        return -1;
    spawner->boot_id = leader_boot_id();
    raise_open_files();
    /* Left to gather, small free blocks are merged after a fork, which copies each one's page. */
    mallopt(M_MXFAST, 0);
    open_cgroups(spawner, ledger, argv);
    int result = spawner_serve(spawner, err);

    cgroup_pool_remove(&spawner->cgroups); /* Even if the state directory has gone. */
    unlink(ledger);
    spawner->recipe->release(spawner->recipe_state);
    return result;
}

static void spawner_free(struct spawner *spawner)
{
    map_free(&spawner->sandboxes);
    strlist_free(&spawner->places.homes);
    free(spawner->places.state_dir);
    free(spawner->places.program_dir);
    free(spawner->run_dir);
    free(spawner->boot_id);
}

int main(int argc, char **argv)
{
    AUTO(spawner_free) struct spawner spawner = {0};
    if (argc == ARG_COUNT && text_equal(argv[ARG_VERSION], SPAWN_VERSION))
        spawner.recipe = find_recipe(argv[ARG_LAUNCHER]);
    if (spawner.recipe == NULL) {
        fputs("berth-spawner: only the berth service of the same build runs this program; after "
              "an upgrade, run `berth stop`\n",
              stderr);
        return 2;
    }

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (run(&spawner, argv, &err) == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "berth-spawner: %s\n", err.message);
    return EXIT_FAILURE;
}
