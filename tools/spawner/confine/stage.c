#include "tools/spawner/confine/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/content/walk.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/spawner/kernel.h"

enum {
    /* Debian and systemd both leave it unassigned. Not `nobody`: any process of the same user can
     * reach a sandbox's files, and daemons run as that one. */
    HOST_ID = 65530
};

/* Returns a user namespace in which the owner of a file is HOST_ID outside. */
static int open_map(uid_t uid, gid_t gid)
{
    pid_t helper = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);
    if (helper < 0)
        return -1;
    if (helper == 0)
        syscall(SYS_exit, 0); /* Until it is reaped, it keeps its namespace. */

    AUTO(mem_free) char *uid_map = mem_format("/proc/%d/uid_map", helper);
    AUTO(mem_free) char *gid_map = mem_format("/proc/%d/gid_map", helper);
    AUTO(mem_free) char *namespace = mem_format("/proc/%d/ns/user", helper);
    bool mapped = kernel_write(uid_map, "%u %d 1", uid, HOST_ID) == 0 &&
                  kernel_write(gid_map, "%u %d 1", gid, HOST_ID) == 0;
    int map = mapped ? open(namespace, O_RDONLY | O_CLOEXEC) : -1;
    waitpid(helper, NULL, 0);
    return map;
}

struct stage stage_prepare(void)
{
    bool needed = geteuid() == 0;
    return (struct stage){.needed = needed, .root_map = needed ? open_map(0, 0) : -1};
}

int stage_make(void)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return -1;
    /* bwrap reads the whole mount table after each of its mounts, and much of it is under here. */
    umount2(STAGE_DIR, MNT_DETACH);
    return mount("berth", STAGE_DIR, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755");
}

int stage_enter(const struct stage *stage, struct berth_error *err)
{
    if (stage->needed && stage_make() < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "as root, berth needs CAP_SYS_ADMIN (grant it, or run berth as an "
                                "ordinary user), and cannot make a mount namespace");
    return 0;
}

int stage_open_exactly(int dir, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
}

static int map_owner(const struct stage *stage, int tree, const struct stat *info)
{
    bool ready_made = info->st_uid == 0 && info->st_gid == 0 && stage->root_map >= 0;
    AUTO(fd_close)
    int map = ready_made ? dup(stage->root_map) : open_map(info->st_uid, info->st_gid);
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)map};
    return map < 0 ? -1 : mount_setattr(tree, "", AT_EMPTY_PATH, &attributes, sizeof attributes);
}

bool stage_is_public(const struct stat *info)
{
    mode_t wanted = S_IROTH | ((info->st_mode & S_IXUSR) != 0 ? S_IXOTH : 0);
    return (info->st_mode & wanted) == wanted;
}

/* What anybody may read is left as it is, so that root's own files under it stay closed. */
static bool needs_owner(const struct stat *info, enum stage_access access)
{
    return access != STAGE_READ || !stage_is_public(info);
}

static enum walk_verdict give_entry(UNUSED void *context, int parent, const char *name)
{
    return fchownat(parent, name, HOST_ID, HOST_ID, AT_SYMLINK_NOFOLLOW);
}

static enum walk_verdict give_file(void *context, const struct walk_entry *entry)
{
    return S_ISDIR(entry->stat.st_mode) ? WALK_ON : give_entry(context, entry->parent, entry->name);
}

/* In place of a mapping, on a filesystem that has none. Nothing runs in the directory yet, and its
 * files have no names outside it. The top goes last, so its owner tells that all is done. */
static int give_away(int directory, const struct stat *info)
{
    static const struct walk_visitor giver = {.visit = give_file, .leave = give_entry};
    return info->st_uid == HOST_ID ? 0 : walk_tree(directory, ".", &giver, NULL, NULL);
}

/* The stages of one template share these names, though not what is mounted on them. */
static char *mount_point(unsigned number, bool directory)
{
    return mem_format(STAGE_DIR "/%s%u", directory ? "directory" : "file", number);
}

static int mount_on_stage(struct stage *stage, int source, const char *path,
                          enum stage_access access, struct berth_error *err)
{
    unsigned flags = AT_EMPTY_PATH | AT_RECURSIVE | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC;
    AUTO(fd_close) int tree = open_tree(source, "", flags);
    struct stat info;
    if (tree < 0 || fstat(tree, &info) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot mount %s", path);
    if (needs_owner(&info, access) && map_owner(stage, tree, &info) < 0 &&
        (access != STAGE_OWN || give_away(source, &info) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "as root, berth needs %s on a filesystem with idmapped mounts "
                                "(move it to ext4, XFS or Btrfs, use --from in place of --dir, or "
                                "run berth as an ordinary user), and the kernel refused one",
                                path);

    AUTO(mem_free) char *point = mount_point(++stage->used, S_ISDIR(info.st_mode));
    int made = S_ISDIR(info.st_mode) ? mkdir(point, 0755) : mknod(point, S_IFREG | 0644, 0);
    if ((made < 0 && errno != EEXIST) ||
        move_mount(tree, "", AT_FDCWD, point, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot mount %s", path);
    return fd_take(&tree);
}

int stage_open(struct stage *stage, const char *path, enum stage_access access,
               struct berth_error *err)
{
    AUTO(fd_close) int source = stage_open_exactly(AT_FDCWD, path);
    if (source < 0 && errno == ELOOP)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "%s leads through a symbolic link; give the path that it stands for",
                          path);
    if (source < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot open %s", path);
    return stage->needed ? mount_on_stage(stage, source, path, access, err) : fd_take(&source);
}

char *stage_program(struct stage *stage, const char *program, struct berth_error *err)
{
    AUTO(mem_free) char *real = stage->needed ? realpath(program, NULL) : NULL;
    /* An AppArmor profile knows the system's own by its path. */
    if (real == NULL || path_is_within(real, "/usr"))
        return mem_strdup(program);
    AUTO(fd_close) int staged = stage_open(stage, real, STAGE_READ, err);
    return staged < 0 ? NULL : mount_point(stage->used, false);
}

int stage_settle(const struct stage *stage, int directory, const char *name,
                 struct berth_error *err)
{
    AUTO(mem_free) char *point = mem_format(STAGE_DIR "/%s", name);
    bool placed = !stage->needed ||
                  (mkdir(point, 0755) == 0 &&
                   move_mount(directory, "", AT_FDCWD, point, MOVE_MOUNT_F_EMPTY_PATH) == 0);
    if (!placed || fchdir(directory) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot enter the %s", name);
    return 0;
}

int stage_leave(const struct stage *stage, struct berth_error *err)
{
    if (stage->needed && (setgroups(0, NULL) < 0 || setresgid(HOST_ID, HOST_ID, HOST_ID) < 0 ||
                          setresuid(HOST_ID, HOST_ID, HOST_ID) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "cannot give up root for user and group %d", HOST_ID);
    return 0;
}
