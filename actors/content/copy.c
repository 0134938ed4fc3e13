/* A copy takes two passes. The first walks the original, making directories and files and noting
 * the skeleton. The second goes over the skeleton, now that it is whole: it makes the links that
 * may be made, and gives each directory its mode and times as it leaves. */
#include "actors/content/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "actors/content/content.h"
#include "actors/content/skeleton.h"
#include "runtime/base/fd.h"

/* Beside the copy: one more link to each file that has several, named for the original's inode.
 * Later names are linked from there, however deep or locked the first one's directory is. */
#define SHARED_NAME "shared"

enum {
    KEPT_MODE = S_ISVTX | ACCESSPERMS,
    /* Up to this many entries are flushed one by one. For more it is quicker to flush the whole
     * filesystem once, although that waits for other people's writes too. */
    FEW_ENTRIES = 32,
};

struct copy {
    const struct copy_options *options;
    struct copy_report *report;
    struct skeleton skeleton;
    struct bone *at; /* The directory being filled; NULL for the stage... */
    int dir;         /* ...and its descriptor. */
    int shared;
};

static bool has_few_entries(const struct copy *copy)
{
    return copy->report->usage.entries <= FEW_ENTRIES;
}

static bool is_too_large(const struct copy *copy)
{
    return copy->options->size_limit > 0 && copy->report->usage.size > copy->options->size_limit;
}

static mode_t loan(const struct copy *copy)
{
    return copy->options->access == TREE_UNLOCKED ? S_IRUSR | S_IXUSR : 0;
}

/* Counts an entry that is left out, and says whether there is room to name it. */
static bool count_skipped(struct copy_report *report)
{
    return report->skipped_count++ < CONTENT_SKIPPED_LIMIT;
}

static void name_skipped(struct copy_report *report, const char *path, const char *why)
{
    AUTO(mem_free) char *shown = walk_show_path(path);
    strlist_addf(&report->skipped, "%s: %s", shown, why);
}

static int move_to(struct copy *copy, const char *name, struct bone *bone)
{
    int fd = openat(copy->dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    fd_close(&copy->dir);
    copy->dir = fd;
    copy->at = bone;
    return 0;
}

static int seal(const struct copy *copy, int fd, mode_t mode, const struct timespec times[2])
{
    if (fchmod(fd, mode & KEPT_MODE) < 0 || futimens(fd, times) < 0)
        return -1;
    return has_few_entries(copy) ? fsync(fd) : 0;
}

/* Copies the first `size` bytes but for the holes, so a file that keeps growing still ends. */
static int copy_bytes(int from, int to, off_t size)
{
    for (off_t at = 0; at < size;) {
        at = lseek(from, at, SEEK_DATA);
        off_t end = at < 0 ? -1 : lseek(from, at, SEEK_HOLE);
        if (end < 0 && errno != ENXIO)
            return -1;
        if (end < 0 || at >= size)
            break;
        if (lseek(to, at, SEEK_SET) < 0)
            return -1;
        size_t length = (size_t)((end < size ? end : size) - at);
        ssize_t sent = TEMP_FAILURE_RETRY(sendfile(to, from, &at, length));
        if (sent < 0)
            return -1;
        at += sent == 0; /* The file has just shrunk, or gained a hole here. */
    }
    return ftruncate(to, size);
}

static int write_file(const struct copy *copy, const char *name, int from,
                      const struct stat *status)
{
    AUTO(fd_close) int to = openat(copy->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0 || copy_bytes(from, to, status->st_size) < 0)
        return -1;
    return seal(copy, to, status->st_mode, (struct timespec[]){status->st_atim, status->st_mtim});
}

static int share_file(const struct copy *copy, const char *name, int from,
                      const struct stat *status)
{
    /* The time tells apart two files that had one inode number in turn. */
    AUTO(mem_free)
    char *key = mem_format("%jx-%jx-%jx-%lx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                           (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    if (linkat(copy->shared, key, copy->dir, name, 0) == 0)
        return 0;
    if (errno == EMLINK) /* The spare link was the last that the filesystem allows. */
        return renameat(copy->shared, key, copy->dir, name);
    if (errno != ENOENT || write_file(copy, name, from, status) < 0)
        return -1;
    return linkat(copy->dir, name, copy->shared, key, 0);
}

static enum walk_verdict copy_file(const struct copy *copy, const struct walk_entry *entry)
{
    struct stat status;
    AUTO(fd_close) int from = walk_open_file(entry, loan(copy), &status);
    if (from < 0)
        return errno == ENOENT ? WALK_ON : WALK_FAILED;
    return (status.st_nlink > 1 ? share_file : write_file)(copy, entry->name, from, &status);
}

static enum walk_verdict note_link(struct copy *copy, const struct walk_entry *entry)
{
    char target[PATH_MAX + 1] = {0};
    if (readlinkat(entry->parent, entry->name, target, PATH_MAX) < 0)
        return errno == ENOENT || errno == EINVAL ? WALK_ON : WALK_FAILED;
    skeleton_add(&copy->skeleton, copy->at, entry->name, &entry->stat, target);
    return WALK_ON;
}

static enum walk_verdict enter_directory(struct copy *copy, const struct walk_entry *entry)
{
    for (size_t i = 0; i < copy->options->excluded_count; i++) {
        if (walk_same_file(&entry->stat, &copy->options->excluded[i]))
            return WALK_SKIP;
    }
    const char *name = entry->depth > 0 ? entry->name : COPY_NAME;
    if (mkdirat(copy->dir, name, S_IRWXU) < 0)
        return WALK_FAILED;
    return move_to(copy, name, skeleton_add(&copy->skeleton, copy->at, name, &entry->stat, NULL));
}

static enum walk_verdict leave_directory(void *context, int parent UNUSED, const char *name UNUSED)
{
    struct copy *copy = context;
    return move_to(copy, "..", copy->at->parent);
}

static enum walk_verdict copy_entry(void *context, const struct walk_entry *entry)
{
    struct copy *copy = context;
    mode_t mode = entry->stat.st_mode;
    tree_usage_add(&copy->report->usage, entry);
    if (is_too_large(copy))
        return WALK_STOP;
    if (S_ISDIR(mode))
        return enter_directory(copy, entry);
    if (entry->depth == 0) {
        errno = ENOTDIR;
        return WALK_FAILED;
    }
    if (S_ISREG(mode))
        return copy_file(copy, entry);
    if (S_ISLNK(mode))
        return note_link(copy, entry);

    const char *what = S_ISFIFO(mode) ? "a FIFO" : S_ISSOCK(mode) ? "a socket" : "a device";
    if (count_skipped(copy->report))
        name_skipped(copy->report, entry->path, what);
    return WALK_ON;
}

static int make_link(const struct copy *copy, struct bone *link)
{
    if (copy->options->drop_outward_links && skeleton_leads_out(&copy->skeleton, link)) {
        if (count_skipped(copy->report)) {
            AUTO(mem_free) char *path = skeleton_path(link);
            name_skipped(copy->report, path, "a link that leads out of the workspace");
        }
        return 0;
    }
    if (symlinkat(link->target, copy->dir, link->name) < 0)
        return -1;
    return utimensat(copy->dir, link->name, link->times, AT_SYMLINK_NOFOLLOW);
}

/* Climbs to `ancestor`, sealing each directory once its mode can no longer bar the way out. */
static int seal_up_to(struct copy *copy, const struct bone *ancestor)
{
    while (copy->at != NULL && copy->at != ancestor) {
        const struct bone *bone = copy->at;
        mode_t mode = bone->parent != NULL ? bone->mode : bone->mode | S_IRWXU;
        AUTO(fd_close) int left = fcntl(copy->dir, F_DUPFD_CLOEXEC, 0);
        if (left < 0 || move_to(copy, "..", bone->parent) < 0 ||
            seal(copy, left, mode, bone->times) < 0)
            return -1;
    }
    return 0;
}

static int flesh_out(struct copy *copy)
{
    map_each(entry, &copy->skeleton.bones) {
        struct bone *bone = entry->value;
        if (seal_up_to(copy, bone->parent) < 0 ||
            (bone->target != NULL ? make_link(copy, bone) : move_to(copy, bone->name, bone)) < 0)
            return -1;
    }
    return seal_up_to(copy, NULL);
}

static int run_passes(struct copy *copy, int parent, const char *name, struct berth_error *err)
{
    const struct walk_visitor copier = {loan(copy), copy_entry, leave_directory};
    if (copy->dir < 0 || mkdirat(copy->dir, SHARED_NAME, S_IRWXU) < 0 ||
        (copy->shared = openat(copy->dir, SHARED_NAME, O_PATH | O_CLOEXEC)) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "begin the copy");
    if (walk_tree(parent, name, &copier, copy, err) < 0)
        return -1;
    if (is_too_large(copy))
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "it takes more than %" PRId64 " bytes; raise the class's sizeLimit",
                          copy->options->size_limit);
    if (tree_remove(copy->dir, SHARED_NAME, err) < 0)
        return -1;
    if (flesh_out(copy) < 0 || (!has_few_entries(copy) && syncfs(copy->dir) < 0))
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "finish the copy");
    return 0;
}

int copy_tree(int parent, const char *name, int stage, const struct copy_options *options,
              struct copy_report *report, struct berth_error *err)
{
    struct copy copy = {.options = options,
                        .report = report,
                        .dir = fcntl(stage, F_DUPFD_CLOEXEC, 0),
                        .shared = -1};
    int result = run_passes(&copy, parent, name, err);
    skeleton_free(&copy.skeleton);
    fd_close(&copy.dir);
    fd_close(&copy.shared);
    return result;
}
