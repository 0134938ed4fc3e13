/* Finding where a path leads, without leaving the workspace. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/codegen/workspace.h"

enum {
    DEPTH_LIMIT = 128,
    LINK_LIMIT = 40,
};

/* An absolute path starts outside the workspace, and a link may pass through there. Only the end
 * must be inside. Inside, ".." goes back along `dirs` and never asks the kernel. */
struct walk {
    const struct workspace *workspace;
    enum walk_mode mode;
    int dirs[DEPTH_LIMIT]; /* From the workspace down; while outside, only the current one. */
    size_t count;
    bool inside;
    struct buf path; /* Of the current directory, while inside; each name ends in a slash. */
    struct buf rest; /* What is left to walk. */
    int links;
};

static int fail_with(int number)
{
    errno = number;
    return -1;
}

static void walk_free(struct walk *walk)
{
    while (walk->count > 0)
        fd_close(&walk->dirs[--walk->count]);
    buf_free(&walk->path);
    buf_free(&walk->rest);
}

/* Starts afresh at `dir`, which it takes. */
static int walk_jump(struct walk *walk, int dir)
{
    while (walk->count > 0)
        fd_close(&walk->dirs[--walk->count]);
    walk->dirs[walk->count++] = dir;
    buf_truncate(&walk->path, 0);

    struct stat status;
    if (dir < 0 || fstat(dir, &status) < 0)
        return -1;
    const struct stat *root = &walk->workspace->identity;
    walk->inside = status.st_dev == root->st_dev && status.st_ino == root->st_ino;
    return 0;
}

static int walk_to_root(struct walk *walk)
{
    return walk_jump(walk, open("/", O_PATH | O_CLOEXEC));
}

static int walk_up(struct walk *walk)
{
    if (walk->count == 1)
        return walk_jump(walk, openat(walk->dirs[0], "..", O_PATH | O_CLOEXEC));
    fd_close(&walk->dirs[--walk->count]);
    const char *slash = memrchr(walk->path.data, '/', walk->path.length - 1);
    buf_truncate(&walk->path, slash != NULL ? (size_t)(slash + 1 - walk->path.data) : 0);
    return 0;
}

static int walk_down(struct walk *walk, const char *name, int *dir)
{
    if (!walk->inside)
        return walk_jump(walk, fd_take(dir));
    if (walk->count == DEPTH_LIMIT)
        return fail_with(ENAMETOOLONG);
    walk->dirs[walk->count++] = fd_take(dir);
    buf_printf(&walk->path, "%s/", name);
    return 0;
}

static int walk_link(struct walk *walk, int link)
{
    if (++walk->links > LINK_LIMIT)
        return fail_with(ELOOP);
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof(target));
    if (length <= 0)
        return -1;
    AUTO(mem_free) char *after = buf_take(&walk->rest);
    buf_printf(&walk->rest, "%.*s%s", (int)length, target, after);
    return target[0] == '/' ? walk_to_root(walk) : 0;
}

static void walk_arrive(struct walk *walk, const char *name, struct place *out)
{
    if (!text_equal(name, "."))
        buf_add_text(&walk->path, name);
    else if (walk->path.length > 0)
        buf_truncate(&walk->path, walk->path.length - 1);
    out->dir = walk->dirs[--walk->count];
    out->name = mem_strdup(name);
    out->path = mem_strdup(buf_text(&walk->path));
}

/* Whether the rest of a path can name a new file, so that directories are worth making for it. */
static bool names_new_file(const char *rest)
{
    return strstr(rest, "/../") == NULL && !text_ends_with(rest, "/..") &&
           !text_ends_with(rest, "/.") && !text_ends_with(rest, "/");
}

/* Goes past one name. Returns 1 on arriving, and 0 if there is more to walk. */
static int walk_name(struct walk *walk, const char *name, struct place *out)
{
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    int dir = walk->dirs[walk->count - 1];
    bool last = walk->rest.length == 0;
    AUTO(fd_close) int fd = openat(dir, name, flags);
    if (fd < 0 && errno == ENOENT && walk->inside && walk->mode == WALK_CREATING) {
        if (last) {
            walk_arrive(walk, name, out);
            return 1;
        }
        if (!names_new_file(walk->rest.data) || (mkdirat(dir, name, 0755) < 0 && errno != EEXIST))
            return -1;
        fd = openat(dir, name, flags);
    }
    if (fd < 0 || fstat(fd, &out->status) < 0)
        return -1;
    if (S_ISLNK(out->status.st_mode))
        return walk_link(walk, fd);
    if (S_ISDIR(out->status.st_mode))
        return walk_down(walk, name, &fd);
    if (!last || !walk->inside)
        return fail_with(ENOTDIR);
    out->exists = true;
    walk_arrive(walk, name, out);
    return 1;
}

static int walk_all(struct walk *walk, struct place *out)
{
    for (int arrived = 0; arrived == 0;) {
        buf_consume(&walk->rest, strspn(buf_text(&walk->rest), "/"));
        if (walk->rest.length == 0) {
            if (!walk->inside || fstat(walk->dirs[walk->count - 1], &out->status) < 0)
                return -1;
            out->exists = true;
            walk_arrive(walk, ".", out);
            return 0;
        }
        size_t length = strcspn(walk->rest.data, "/");
        AUTO(mem_free) char *name = mem_strndup(walk->rest.data, length);
        buf_consume(&walk->rest, length);
        if (text_equal(name, ".."))
            arrived = walk_up(walk);
        else if (!text_equal(name, "."))
            arrived = walk_name(walk, name, out);
        if (arrived < 0)
            return -1;
    }
    return 0;
}

int workspace_find(const struct workspace *workspace, const char *path, enum walk_mode mode,
                   struct place *out, struct berth_error *err)
{
    if (path[0] == '\0' || strlen(path) >= PATH_MAX)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a path must have 1 to %d bytes",
                          PATH_MAX - 1);
    AUTO(walk_free) struct walk walk = {.workspace = workspace, .mode = mode, .inside = true};
    buf_add_text(&walk.rest, path);
    int started = path[0] == '/' ? walk_to_root(&walk)
                                 : walk_jump(&walk, fcntl(workspace->fd, F_DUPFD_CLOEXEC, 0));
    *out = PLACE_NONE;
    if (started == 0 && walk_all(&walk, out) == 0)
        return 0;
    if (!walk.inside) /* Whatever went wrong there, the answer does not tell what is outside. */
        return berth_fail(err, BERTH_REASON_FORBIDDEN, "%s is outside the workspace, %s", path,
                          workspace->path);
    if (errno == ENOENT)
        return berth_fail(err, BERTH_REASON_NOT_FOUND, "%s: no such file or directory", path);
    return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "%s", path);
}

static int check_regular(const struct place *place, mode_t mode, struct berth_error *err)
{
    if (S_ISREG(mode))
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is %s",
                      place->path[0] != '\0' ? place->path : "the workspace",
                      S_ISDIR(mode) ? "a directory" : "not a regular file");
}

int place_open(const struct place *place, struct berth_error *err)
{
    if (check_regular(place, place->status.st_mode, err) < 0)
        return -1;
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    AUTO(fd_close) int fd = openat(place->dir, place->name, flags);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot open %s", place->path);
    return check_regular(place, status.st_mode, err) < 0 ? -1 : fd_take(&fd);
}

void place_free(struct place *place)
{
    fd_close(&place->dir);
    mem_free(&place->name);
    mem_free(&place->path);
}
