#include "tools/spawner/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/strlist.h"
#include "runtime/io/process.h"
#include "tools/spawner/kernel.h"

static void add_scope_command(struct strlist *argv)
{
    strlist_add(argv, "systemd-run");
    strlist_add(argv, geteuid() == 0 ? "--system" : "--user");
    static const char *const words[] = {"--scope", "--quiet", "--collect", "-pDelegate=yes", "--"};
    for (size_t i = 0; i < COUNT(words); i++)
        strlist_add(argv, words[i]);
}

bool scope_available(void)
{
    AUTO(mem_free) char *user_dir = mem_format("/run/user/%u", geteuid());
    AUTO(mem_free) char *manager = mem_format("%s/systemd", geteuid() == 0 ? "/run" : user_dir);
    /* systemd delegates safely under v2 only. */
    if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0 || access(manager, F_OK) < 0)
        return false;
    setenv("XDG_RUNTIME_DIR", user_dir, 1);

    AUTO(strlist_free) struct strlist argv = {0};
    add_scope_command(&argv);
    strlist_add(&argv, "true");
    struct process_options options = {.argv = argv.items, .stdio = {-1, -1, -1}};
    pid_t pid = process_spawn(&options, NULL);
    int status;
    return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

void scope_exec(char *const *argv)
{
    AUTO(strlist_free) struct strlist command = {0};
    add_scope_command(&command);
    for (char *const *word = argv; *word != NULL; word++)
        strlist_add(&command, *word);
    execvp(command.items[0], command.items);
}

static bool is_alone_in(const char *cgroup)
{
    AUTO(mem_free) char *path = mem_format("%s/cgroup.procs", cgroup);
    AUTO(mem_free) char *members = kernel_read(AT_FDCWD, path);
    AUTO(mem_free) char *own = mem_format("%d\n", getpid());
    return strcmp(members, own) == 0;
}

void scope_settle(void)
{
    AUTO(mem_free) char *table = kernel_read(AT_FDCWD, "/proc/self/cgroup");
    const char *own = strstr(table, "0::");
    if (own == NULL)
        return;
    own += strlen("0::");
    AUTO(mem_free) char *scope = mem_format("/sys/fs/cgroup%.*s", (int)strcspn(own, "\n"), own);
    if (!is_alone_in(scope))
        return;
    AUTO(mem_free) char *leaf = mem_format("%s/main", scope);
    AUTO(mem_free) char *procs = mem_format("%s/cgroup.procs", leaf);
    AUTO(mem_free) char *control = mem_format("%s/cgroup.subtree_control", scope);
    if (mkdir(leaf, 0755) < 0 || kernel_write(procs, "0") < 0)
        return;
    kernel_write(control, "+memory +pids");
    kernel_write(control, "+cpu"); /* An older systemd keeps this one. */
}
