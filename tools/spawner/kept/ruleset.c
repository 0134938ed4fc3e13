#include "tools/spawner/kept/ruleset.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "actors/launcher/kept/kept.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/spawner/confine/shown.h"

/* As of ABI 6, which the system's headers may be too old for. */
struct handled {
    uint64_t files, network, scopes;
};

enum {
    RIGHT_IOCTL = 1 << 15,
    ALL_FILE_RIGHTS = (1 << 16) - 1,
    BIND_AND_CONNECT = 3,
    ABSTRACT_SOCKETS_AND_SIGNALS = 3,

    MAY_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    MAY_USE = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_IOCTL,
    MAY_CHANGE = ALL_FILE_RIGHTS &
                 ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | RIGHT_IOCTL),
};

static int allow_at(int ruleset, int dir, const char *path, uint64_t rights,
                    struct berth_error *err)
{
    AUTO(fd_close) int fd = openat(dir, path, O_PATH | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot open %s", path);
    if (!S_ISDIR(info.st_mode))
        rights &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = fd};
    if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "Landlock cannot allow %s", path);
    return 0;
}

static int allow(int ruleset, const char *path, uint64_t rights, struct berth_error *err)
{
    return allow_at(ruleset, AT_FDCWD, path, rights, err);
}

static const char *private_under(const struct places *places, const char *path)
{
    for (size_t i = 0; i < places->homes.count; i++) {
        if (path_is_within(places->homes.items[i], path))
            return places->homes.items[i];
    }
    return path_is_within(places->state_dir, path) ? places->state_dir : NULL;
}

/* One that is missing, or closed to this user, is left out. */
static int allow_system(int ruleset, const struct places *places, struct berth_error *err)
{
    static const char *const more[] = {"/proc", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf"};
    AUTO(strlist_free) struct strlist paths = {0};
    shown_system_paths(&paths);
    for (size_t i = 0; i < COUNT(more); i++)
        strlist_add(&paths, more[i]);
    for (size_t i = 0; i < paths.count; i++) {
        const char *private = private_under(places, paths.items[i]);
        if (private != NULL)
            return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                              "the launcher landlock cannot hide %s, since it is in %s; move it",
                              private, paths.items[i]);
        allow(ruleset, paths.items[i], MAY_READ, NULL);
    }
    for (const char *const *device = shown_devices; *device != NULL; device++)
        allow(ruleset, *device, MAY_USE, NULL);
    return 0;
}

static int allow_shown(int ruleset, const struct launch *launch, struct berth_error *err)
{
    for (size_t i = 0; i < launch->job->ro.count; i++) {
        const char *path = launch->job->ro.items[i];
        if (shown_check_whole(launch->places, path, err) < 0 ||
            shown_check_openings(launch->places, path, err) < 0 ||
            allow(ruleset, path, MAY_READ, err) < 0)
            return -1;
    }
    return 0;
}

/* A right that a directory has cannot be taken from a part of it. */
static int check_git(const struct spawn_job *job, int workspace, struct berth_error *err)
{
    struct stat info;
    if (!job->borrowed || job->writable_git ||
        (fstatat(workspace, ".git", &info, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT))
        return 0;
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                      "the launcher landlock cannot guard %s/.git; use --from, or accept that with "
                      "--writable-git",
                      job->workspace);
}

int ruleset_make(const struct launch *launch, int workspace, const char *scratch,
                 const char *program, struct berth_error *err)
{
    if (landlock_check_kernel(err) < 0 || check_git(launch->job, workspace, err) < 0)
        return -1;
    const struct handled handled = {ALL_FILE_RIGHTS, BIND_AND_CONNECT,
                                    ABSTRACT_SOCKETS_AND_SIGNALS};
    AUTO(fd_close)
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make a Landlock ruleset");
    if (allow_system(ruleset, launch->places, err) < 0 || allow_shown(ruleset, launch, err) < 0 ||
        allow(ruleset, program, MAY_READ, err) < 0 ||
        allow_at(ruleset, workspace, ".", MAY_CHANGE, err) < 0 ||
        allow(ruleset, scratch, MAY_CHANGE, err) < 0)
        return -1;
    return fd_take(&ruleset);
}

int ruleset_enforce(int ruleset, struct berth_error *err)
{
    if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot enforce Landlock's rules");
    return 0;
}
