/* Git runs what a repository's config and hooks tell it to, outside any sandbox.
 *
 * A mount point cannot be renamed or removed, so each directory on the way to a guarded file is
 * mounted on itself. Paths here are relative to the workspace. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/spawner/bwrap/view.h"

#define POINTER_PREFIX "gitdir: "

static const struct obeyed {
    const char *name;
    bool required; /* Git would obey a new one, and only what exists can be mounted on. */
} obeyed[] = {
    {"config", true},     {"hooks", true},      {"config.worktree", false},
    {"commondir", false}, {"worktrees", false}, {"modules", false},
};

/* The S_IFMT bits of `path`, or 0 if there is nothing there. */
static mode_t type_of(int workspace, const char *path)
{
    struct stat info;
    return fstatat(workspace, path, &info, AT_SYMLINK_NOFOLLOW) == 0 ? info.st_mode & S_IFMT : 0;
}

static void mount_on_itself(struct view *view, int workspace, const char *path, const char *option)
{
    AUTO(mem_free) char *dest = mem_format("%s/%s", view->job->mount_path, path);
    options_add_fd(&view->options, option, stage_open_exactly(workspace, path), dest);
}

static void pin_parents(struct view *view, int workspace, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO(mem_free) char *parent = mem_strndup(path, (size_t)(slash - path));
        mount_on_itself(view, workspace, parent, "--bind-fd");
    }
}

static void guard_git_dir(struct view *view, int workspace, const char *dir)
{
    pin_parents(view, workspace, dir);
    AUTO(strlist_free) struct strlist present = {0};
    for (size_t i = 0; i < COUNT(obeyed); i++) {
        AUTO(mem_free) char *path = mem_format("%s/%s", dir, obeyed[i].name);
        mode_t type = type_of(workspace, path);
        if (S_ISLNK(type) || (type == 0 && obeyed[i].required)) {
            dprintf(STDERR_FILENO, "berth: all of %s is read-only, because its %s is %s\n", dir,
                    obeyed[i].name, type == 0 ? "missing" : "a link");
            mount_on_itself(view, workspace, dir, "--ro-bind-fd");
            return;
        }
        if (type != 0)
            strlist_add(&present, path);
    }
    mount_on_itself(view, workspace, dir, "--bind-fd");
    for (size_t i = 0; i < present.count; i++)
        mount_on_itself(view, workspace, present.items[i], "--ro-bind-fd");
}

/* The git directory of the workspace, or NULL if it has none inside. The caller frees it. */
static char *find_git_dir(int workspace, const char *workspace_path)
{
    mode_t type = type_of(workspace, ".git");
    if (!S_ISREG(type))
        return S_ISDIR(type) ? mem_strdup(".git") : NULL;

    /* Another sandbox on this directory may have just made it a FIFO. */
    AUTO(fd_close) int file = openat(workspace, ".git", O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    AUTO(buf_free) struct buf pointer = {0};
    if (fd_read_all(file, PATH_MAX, &pointer) < 0 ||
        !text_starts_with(buf_text(&pointer), POINTER_PREFIX))
        return NULL;
    char *target = pointer.data + strlen(POINTER_PREFIX);
    target[strcspn(target, "\r\n")] = '\0';
    AUTO(mem_free) char *path = mem_format("%s/%s", target[0] == '/' ? "" : workspace_path, target);
    AUTO(mem_free) char *real = realpath(path, NULL);
    if (real == NULL || !path_is_within(real, workspace_path) || text_equal(real, workspace_path))
        return NULL;
    return mem_strdup(real + strlen(workspace_path) + 1);
}

int git_guard(struct view *view, int workspace, struct berth_error *err)
{
    struct stat info;
    if (fstatat(workspace, ".git", &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0
                               : berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                                  "cannot look at %s/.git", view->job->workspace);
    if (S_ISLNK(info.st_mode))
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "%s/.git is a link, which a sandbox could replace; use --from, or accept "
                          "that with --writable-git",
                          view->job->workspace);
    if (!S_ISDIR(info.st_mode))
        mount_on_itself(view, workspace, ".git", "--ro-bind-fd");

    AUTO(mem_free) char *dir = find_git_dir(workspace, view->job->workspace);
    if (dir != NULL)
        guard_git_dir(view, workspace, dir);
    return 0;
}

/* Git takes its config and hooks from wherever a `commondir` file points. A git directory that has
 * a config of its own has no honest use for one. */
void git_tidy(const struct spawn_job *job)
{
    if (!job->borrowed || job->writable_git)
        return;
    AUTO(fd_close) int workspace = stage_open_exactly(AT_FDCWD, job->workspace);
    AUTO(mem_free) char *path = find_git_dir(workspace, job->workspace);
    AUTO(fd_close) int dir = path != NULL ? stage_open_exactly(workspace, path) : -1;
    struct stat info;
    if (type_of(dir, "config") == 0 || type_of(dir, "commondir") == 0 || fstat(dir, &info) < 0)
        return;
    bool writable = (info.st_mode & S_IWUSR) != 0 ||
                    fchmodat(dir, ".", (info.st_mode & ALLPERMS) | S_IWUSR, 0) == 0;
    if (!writable || unlinkat(dir, "commondir", 0) < 0)
        return;
    AUTO(mem_free) char *shown = text_printable(job->workspace, TEXT_ONE_LINE);
    dprintf(STDERR_FILENO,
            "removed a commondir file that a sandbox left in the git directory of %s\n", shown);
}
