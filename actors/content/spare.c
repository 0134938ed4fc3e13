#include "actors/content/spare.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    SPARE_LIMIT = 64,
    ONE_BLOCK = 4096,
};

/* Named as stages are, so that a sweep knows those of earlier runs. */
static char *path_of(const struct layout *layout, unsigned number)
{
    return mem_format(LAYOUT_SPARE "/%08x-%u", layout->run, number);
}

static bool has_model(struct spares *spares, const struct layout *layout)
{
    if (S_ISDIR(spares->model.st_mode))
        return true;
    AUTO(fd_close) int area = layout_open_directory(layout, LAYOUT_SPARE, LAYOUT_MAKE);
    return area >= 0 && fstat(area, &spares->model) == 0;
}

/* It has none of what an owner can set on a directory, or what a new one would inherit. */
static bool is_plain(const struct spares *spares, int dir, struct stat *status)
{
    const struct stat *model = &spares->model;
    const int structural = FS_INDEX_FL | FS_EXTENT_FL | FS_INLINE_DATA_FL;
    int flags = 0;
    struct fsxattr more = {0};
    return fstat(dir, status) == 0 && status->st_mode == model->st_mode &&
           status->st_uid == model->st_uid && status->st_gid == model->st_gid &&
           flistxattr(dir, NULL, 0) == 0 && ioctl(dir, FS_IOC_GETFLAGS, &flags) == 0 &&
           (flags & ~structural) == 0 && ioctl(dir, FS_IOC_FSGETXATTR, &more) == 0 &&
           (more.fsx_xflags | more.fsx_extsize | more.fsx_projid | more.fsx_cowextsize) == 0;
}

static bool is_empty(int dir)
{
    struct dirent64 batch[2];
    ssize_t got;
    while ((got = getdents64(dir, batch, sizeof batch)) > 0) {
        for (const char *at = (const char *)batch, *end = at + got; at < end;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
                return false;
            at += entry->d_reclen;
        }
    }
    return got == 0;
}

bool spare_keep(struct spares *spares, const struct layout *layout, int parent, const char *name)
{
    if (spares->count == SPARE_LIMIT || !has_model(spares, layout))
        return false;
    struct stat status;
    AUTO(fd_close) int dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO(mem_free) char *path = path_of(layout, spares->count);
    if (dir < 0 || !is_plain(spares, dir, &status) || status.st_size > ONE_BLOCK ||
        !is_empty(dir) || renameat2(parent, name, layout->root, path, RENAME_NOREPLACE) < 0)
        return false;
    spares->count++;
    return true;
}

bool spare_take(struct spares *spares, const struct layout *layout, int parent, const char *name)
{
    struct stat status;
    if (spares->count == 0 || !is_plain(spares, parent, &status))
        return false;
    AUTO(mem_free) char *path = path_of(layout, spares->count - 1);
    if (utimensat(layout->root, path, NULL, AT_SYMLINK_NOFOLLOW) < 0) {
        *spares = (struct spares){0}; /* Somebody has cleared them away. */
        return false;
    }
    if (renameat2(layout->root, path, parent, name, RENAME_NOREPLACE) < 0)
        return false;
    spares->count--;
    return true;
}
