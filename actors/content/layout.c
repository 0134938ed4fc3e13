#include "actors/content/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "proto/digest.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define FORMAT "1\n"

enum {
    AREA_INDEX = 2, /* Of the name that follows the workspace and the namespace. */
    NOTE_NAME_DIGITS = 32,
    RANDOM_NAME_BYTES = 8,
    KEPT_NAME_LENGTH = 128,
};

bool layout_is_work_area(const char *name)
{
    return text_equal(name, "sandboxes") || text_equal(name, "sessions");
}

/* How many names a plain, relative path has; 0 for any other path. */
static size_t count_names(const char *path, bool *in_work_area)
{
    AUTO(mem_free) char *names = mem_strdup(path);
    size_t count = 0;
    for (char *rest = names; rest != NULL; count++) {
        const char *name = strsep(&rest, "/");
        if (name[0] == '\0' || text_equal(name, ".") || text_equal(name, "..") ||
            (count == 0 && text_equal(name, LAYOUT_OWN)))
            return 0;
        if (count == AREA_INDEX)
            *in_work_area = layout_is_work_area(name);
    }
    return count;
}

bool layout_is_work_directory(const char *path)
{
    bool in_work_area = false;
    return count_names(path, &in_work_area) == AREA_INDEX + 2 && in_work_area;
}

bool layout_is_result(const char *path)
{
    bool in_work_area = false;
    return count_names(path, &in_work_area) > AREA_INDEX && !in_work_area;
}

const char *layout_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static int open_child(int parent, const char *name, enum layout_mode mode)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd >= 0 || errno != ENOENT || mode == LAYOUT_FIND)
        return fd;
    mode_t permissions = text_equal(name, LAYOUT_OWN) ? 0700 : 0755;
    if ((mkdirat(parent, name, permissions) < 0 && errno != EEXIST) || fsync(parent) < 0)
        return -1;
    return openat(parent, name, flags);
}

int layout_open_directory(const struct layout *layout, const char *path, enum layout_mode mode)
{
    /* Name by name takes longer, but makes what is missing, and works where this call is denied. */
    const struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    int fd = (int)syscall(SYS_openat2, layout->root, path, &how, sizeof how);
    if (fd >= 0)
        return fd;

    AUTO(mem_free) char *names = mem_strdup(path);
    char *rest = names;
    fd = open_child(layout->root, strsep(&rest, "/"), mode);
    while (fd >= 0 && rest != NULL) {
        AUTO(fd_close) int parent = fd;
        fd = open_child(parent, strsep(&rest, "/"), mode);
    }
    return fd;
}

int layout_open_parent(const struct layout *layout, const char *path, enum layout_mode mode)
{
    size_t length = (size_t)(layout_name(path) - path);
    AUTO(mem_free) char *parent = length > 0 ? mem_strndup(path, length - 1) : mem_strdup(".");
    return layout_open_directory(layout, parent, mode);
}

bool layout_has_directory(const struct layout *layout, const char *path)
{
    struct stat status;
    AUTO(fd_close) int parent = layout_open_parent(layout, path, LAYOUT_FIND);
    return parent >= 0 && fstatat(parent, layout_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static int verify_format(struct layout *layout, struct berth_error *err)
{
    AUTO(mem_free) char *format = layout_read_note(layout, LAYOUT_FORMAT);
    if (format == NULL && (errno != ENOENT || layout_write_note(layout, LAYOUT_FORMAT, FORMAT) < 0))
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "%s/" LAYOUT_FORMAT, layout->path);
    if (format != NULL && !text_equal(format, FORMAT))
        return berth_fail(err, BERTH_REASON_INTERNAL,
                          "%s was laid out by a newer berth (see " LAYOUT_FORMAT
                          " there); upgrade berth, or use another state directory",
                          layout->path);

    /* Made now, because it is wanted most when the disk is full. */
    AUTO(fd_close) int trash = layout_open_directory(layout, LAYOUT_TRASH, LAYOUT_MAKE);
    if (trash < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "%s/" LAYOUT_TRASH, layout->path);
    return 0;
}

static int make_root(const char *path)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return -1;
    AUTO(mem_free) char *above = mem_format("%s/..", path);
    AUTO(fd_close) int parent = open(above, O_RDONLY | O_CLOEXEC);
    return parent < 0 ? -1 : fsync(parent);
}

int layout_open(struct layout *layout, bool verify, struct berth_error *err)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    layout->root = open(layout->path, flags);
    if (layout->root < 0 && errno == ENOENT && make_root(layout->path) == 0) {
        layout->root = open(layout->path, flags);
        verify = true;
    }
    if (layout->root < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "open %s", layout->path);
    return verify ? verify_format(layout, err) : 0;
}

int layout_unlock(int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISDIR(status.st_mode)) {
        errno = ENOTDIR;
        return -1;
    }
    if ((status.st_mode & S_IRWXU) == S_IRWXU)
        return 0;
    return fchmodat(parent, name, status.st_mode | S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

int layout_move_away(struct layout *layout, int parent, const char *name, const char *area)
{
    AUTO(mem_free) char *suffix = random_hex(RANDOM_NAME_BYTES);
    AUTO(mem_free) char *new_name = mem_format("%.*s-%s", KEPT_NAME_LENGTH, name, suffix);
    AUTO(fd_close) int into = layout_open_directory(layout, area, LAYOUT_MAKE);
    if (into < 0 || (layout_unlock(parent, name) < 0 && errno != ENOTDIR) ||
        renameat2(parent, name, into, new_name, RENAME_NOREPLACE) < 0)
        return -1;
    layout->left_trash |= text_equal(area, LAYOUT_TRASH);
    return fsync(parent);
}

int stage_open(struct stage *stage, struct layout *layout)
{
    AUTO(mem_free) char *suffix = random_hex(RANDOM_NAME_BYTES);
    *stage = (struct stage){layout, mem_format(LAYOUT_STAGING "/%08x-%s", layout->run, suffix), -1};
    AUTO(fd_close) int staging = layout_open_directory(layout, LAYOUT_STAGING, LAYOUT_MAKE);
    if (staging < 0 || mkdirat(staging, layout_name(stage->path), S_IRWXU) < 0)
        return -1;
    return stage->fd = open_child(staging, layout_name(stage->path), LAYOUT_FIND);
}

void stage_close(struct stage *stage)
{
    if (stage->path == NULL)
        return;
    int cause = errno;
    const char *name = layout_name(stage->path);
    AUTO(fd_close) int staging = layout_open_directory(stage->layout, LAYOUT_STAGING, LAYOUT_FIND);
    if (unlinkat(staging, name, AT_REMOVEDIR) < 0 &&
        layout_move_away(stage->layout, staging, name, LAYOUT_TRASH) < 0)
        tree_remove(staging, name, NULL);
    fd_close(&stage->fd);
    mem_free(&stage->path);
    errno = cause;
}

bool stage_is_of_this_run(const struct layout *layout, const char *name)
{
    AUTO(mem_free) char *prefix = mem_format("%08x-", layout->run);
    return text_starts_with(name, prefix);
}

char *layout_note_path(const char *area, const char *subject)
{
    AUTO(mem_free) char *name = digest_hex(&subject, 1, NOTE_NAME_DIGITS);
    return mem_format("%s/%s", area, name);
}

char *layout_read_note(const struct layout *layout, const char *path)
{
    AUTO(buf_free) struct buf text = {0};
    return fd_read_file(layout->root, path, PATH_MAX, &text) < 0 ? NULL : buf_take(&text);
}

int layout_write_note(struct layout *layout, const char *path, const char *text)
{
    AUTO(stage_close) struct stage stage = {0};
    AUTO(fd_close) int parent = layout_open_parent(layout, path, LAYOUT_MAKE);
    if (parent < 0 || stage_open(&stage, layout) < 0)
        return -1;
    AUTO(fd_close) int note = openat(stage.fd, "note", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (note < 0 || fd_write_all(note, text, strlen(text)) < 0 || fsync(note) < 0 ||
        renameat(stage.fd, "note", parent, layout_name(path)) < 0)
        return -1;
    return fsync(parent);
}

int layout_remove_note(const struct layout *layout, const char *path)
{
    if (unlinkat(layout->root, path, 0) < 0)
        return errno == ENOENT ? 0 : -1;
    AUTO(fd_close) int parent = layout_open_parent(layout, path, LAYOUT_FIND);
    return parent < 0 ? -1 : fsync(parent);
}
