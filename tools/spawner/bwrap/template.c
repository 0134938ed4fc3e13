/* Making one template, and entering it. */
#include "tools/spawner/bwrap/template.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/walk.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/spawner/kernel.h"

/* In what follows, the working directory is the new root, and `path` is relative to it. */

static int make_directory(const char *path)
{
    return mkdir(path, 0755) < 0 && errno != EEXIST ? -1 : 0;
}

static int make_parents(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO(mem_free) char *parent = mem_strndup(path, (size_t)(slash - path));
        if (make_directory(parent) < 0)
            return -1;
    }
    return 0;
}

static int make_file(const char *path, const char *bytes, size_t length)
{
    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd < 0 ? -1 : fd_write_all(fd, bytes, length);
}

static int make_copy(const char *path, const char *source)
{
    AUTO(buf_free) struct buf bytes = {0};
    if (fd_read_file(AT_FDCWD, source, KERNEL_FILE_LIMIT, &bytes) < 0)
        return -1;
    return make_file(path, bytes.data, bytes.length);
}

static int restrict_mounts(int top, unsigned flags, uint64_t restrictions)
{
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NOSUID | restrictions};
    return mount_setattr(top, "", AT_EMPTY_PATH | flags, &attributes, sizeof attributes);
}

static int mount_again(int source, const char *path, uint64_t restrictions)
{
    unsigned flags = AT_EMPTY_PATH | AT_RECURSIVE | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC;
    AUTO(fd_close) int tree = open_tree(source, "", flags);
    if (tree < 0 || restrict_mounts(tree, AT_RECURSIVE, restrictions) < 0)
        return -1;
    return move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH);
}

static int make_mount(const char *path, const char *source, uint64_t restrictions)
{
    AUTO(fd_close) int fd = open(source, O_PATH | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 ||
        (S_ISDIR(info.st_mode) ? make_directory(path) : make_file(path, "", 0)) < 0)
        return -1;
    return mount_again(fd, path, restrictions);
}

static int make_entry(const struct entry *entry)
{
    const char *path = entry->path + strlen("/"), *source = entry->source;
    switch (entry->kind) {
    case ENTRY_DIRECTORY:
        return 0; /* See make_root. */
    case ENTRY_TEXT:
        return make_file(path, source, strlen(source));
    case ENTRY_COPY:
        return make_copy(path, source);
    case ENTRY_LINK:
        return symlink(source, path);
    case ENTRY_MOUNT:
        return make_mount(path, source, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    case ENTRY_DEVICE:
        return make_mount(path, source, 0);
    }
    return -1;
}

static int make_root(const struct layout *layout)
{
    umask(022);
    if (make_directory(TEMPLATE_DIR) < 0 ||
        mount("tmpfs", TEMPLATE_DIR, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755") < 0 ||
        chdir(TEMPLATE_DIR) < 0)
        return -1;
    /* Every directory comes first, so that no path can lead through a link or into a mount. */
    for (size_t i = 0; i < layout->count; i++) {
        const struct entry *entry = &layout->entries[i];
        AUTO(mem_free) char *path = mem_format(".%s", entry->path);
        if (make_parents(path) < 0 || (entry->kind == ENTRY_DIRECTORY && make_directory(path) < 0))
            return -1;
    }
    for (size_t i = 0; i < layout->count; i++) {
        if (make_entry(&layout->entries[i]) < 0)
            return -1;
    }
    return restrict_mounts(AT_FDCWD, 0, MOUNT_ATTR_RDONLY);
}

/* Its user and group stay what they were. It gains the right to mount, which an exec takes away. */
static int make_user_namespace(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER) < 0 || kernel_write("/proc/self/setgroups", "deny") < 0 ||
        kernel_write("/proc/self/uid_map", "%u %u 1", uid, uid) < 0)
        return -1;
    return kernel_write("/proc/self/gid_map", "%u %u 1", gid, gid);
}

/* Entering a mount namespace undoes a chroot, after which every path would mean another file. */
static bool keeps_its_root(void)
{
    AUTO(fd_close) int own = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    struct stat before, after;
    return stat("/", &before) == 0 && setns(own, CLONE_NEWNS) == 0 && stat("/", &after) == 0 &&
           walk_same_file(&before, &after);
}

/* If all goes well it says so on `line`, and waits there while the spawner takes its namespaces. */
static _Noreturn void be_helper(const struct layout *layout, int line)
{
    char byte = 0;
    bool made = (geteuid() == 0 || make_user_namespace() == 0) && stage_make() == 0 &&
                keeps_its_root() && make_root(layout) == 0;
    _exit(made && write(line, &byte, 1) == 1 && read(line, &byte, 1) == 0 ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE);
}

static int open_namespace(pid_t pid, const char *name)
{
    AUTO(mem_free) char *path = mem_format("/proc/%d/ns/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void take_namespaces(struct root_template *root, pid_t helper)
{
    root->users = geteuid() != 0 ? open_namespace(helper, "user") : -1;
    if (geteuid() == 0 || root->users >= 0)
        root->mounts = open_namespace(helper, "mnt");
    if (root->mounts < 0)
        fd_close(&root->users);
}

void template_make(struct root_template *root)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0)
        return;
    pid_t helper = fork();
    fd_close(&line[helper == 0 ? 0 : 1]);
    if (helper == 0)
        be_helper(&root->layout, line[1]);

    char byte;
    if (read(line[0], &byte, 1) == 1)
        take_namespaces(root, helper);
    fd_close(&line[0]);
    if (helper > 0)
        waitpid(helper, NULL, 0);
}

void template_free(struct root_template *root)
{
    buf_free(&root->stamp);
    layout_free(&root->layout);
    fd_close(&root->mounts);
    fd_close(&root->users);
}

int template_enter(const struct root_template *root, struct berth_error *err)
{
    /* A sanitizer's thread would share the working directory, which setns refuses. */
    if (unshare(CLONE_FS) < 0 || (root->users >= 0 && setns(root->users, CLONE_NEWUSER) < 0) ||
        setns(root->mounts, CLONE_NEWNS) < 0 || unshare(CLONE_NEWNS) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "cannot make a mount namespace (see the sysctl "
                                "user.max_mnt_namespaces)");
    /* Its terminals are its own. */
    if (mount("devpts", TEMPLATE_DIR "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
              "newinstance,ptmxmode=0666,mode=620") < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot mount /dev/pts");
    return 0;
}

int template_mount_workspace(int workspace, struct berth_error *err)
{
    if (mount_again(workspace, TEMPLATE_DIR TEMPLATE_WORKSPACE, MOUNT_ATTR_NODEV) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot mount the workspace");
    return 0;
}
