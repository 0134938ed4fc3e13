/* Each entry is made by its last name alone, exclusively, in a directory that this code has just
 * made and holds open. So no path in the archive is ever resolved. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "actors/host/shared/archive.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    PIECE = 256 << 10,
    HEADER_LIMIT = 4 << 20, /* libarchive keeps all of one in memory. */
    KEPT_MODE = S_ISVTX | ACCESSPERMS,
    FEW_ENTRIES = 32, /* Are flushed one by one. For more, the whole filesystem is. */
};

/* What a file or directory is given once it is whole. */
struct finish {
    mode_t mode;
    struct timespec times[2];
};

struct unpacker {
    struct archive *archive;
    int socket;
    char *piece;
    size_t allowance; /* Of bytes to read for the header or block at hand. */

    int dir;
    struct buf path;      /* Of `dir`: each name, and a slash. */
    struct finish *above; /* For each of those names. */
    size_t depth;

    int64_t size, size_limit;
    size_t entries;
};

static la_ssize_t read_block(struct archive *archive UNUSED, void *context, const void **out)
{
    struct unpacker *unpacker = context;
    ssize_t length = TEMP_FAILURE_RETRY(read(unpacker->socket, unpacker->piece, PIECE));
    if (length < 0 || (size_t)length > unpacker->allowance)
        return -1;
    unpacker->allowance -= (size_t)length;
    *out = unpacker->piece;
    return length;
}

static int fail_archive(struct berth_error *err, const char *flaw)
{
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the work that came %s", flaw);
}

static int fail_disk(struct berth_error *err)
{
    if (errno == EEXIST || errno == ENAMETOOLONG || errno == ENOENT || errno == EFBIG ||
        errno == EINVAL)
        return fail_archive(err, "holds an entry twice, or one that cannot be made");
    return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot write the work");
}

static int charge(struct unpacker *unpacker, int64_t size, struct berth_error *err)
{
    if (size > unpacker->size_limit - unpacker->size)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the work is past the class's sizeLimit of %" PRId64 " bytes",
                          unpacker->size_limit);
    unpacker->size += size;
    return 0;
}

static int seal(const struct unpacker *unpacker, int fd, const struct finish *finish)
{
    if (fchmod(fd, finish->mode) < 0 || futimens(fd, finish->times) < 0)
        return -1;
    return unpacker->entries <= FEW_ENTRIES ? fsync(fd) : 0;
}

static int open_directory(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int enter(struct unpacker *unpacker, const char *name, const struct finish *finish)
{
    int fd = mkdirat(unpacker->dir, name, S_IRWXU) < 0 ? -1 : open_directory(unpacker->dir, name);
    if (fd < 0)
        return -1;
    fd_close(&unpacker->dir);
    unpacker->dir = fd;
    buf_printf(&unpacker->path, "%s/", name);
    unpacker->above = mem_resize(unpacker->above, unpacker->depth + 1, sizeof *finish);
    unpacker->above[unpacker->depth++] = *finish;
    return 0;
}

static int leave(struct unpacker *unpacker)
{
    AUTO(fd_close) int left = fd_take(&unpacker->dir);
    unpacker->dir = open_directory(left, "..");
    const char *slash = memrchr(unpacker->path.data, '/', unpacker->path.length - 1);
    buf_truncate(&unpacker->path, slash != NULL ? (size_t)(slash - unpacker->path.data) + 1 : 0);
    return unpacker->dir < 0 ? -1 : seal(unpacker, left, &unpacker->above[--unpacker->depth]);
}

static int write_content(struct unpacker *unpacker, int fd, struct berth_error *err)
{
    int64_t paid = TREE_ENTRY_SIZE; /* For its entry. */
    for (la_int64_t end = 0;;) {
        const void *bytes;
        size_t length;
        la_int64_t offset;
        unpacker->allowance = HEADER_LIMIT;
        int status = archive_read_data_block(unpacker->archive, &bytes, &length, &offset);
        if (status == ARCHIVE_EOF)
            return 0;
        if (status != ARCHIVE_OK)
            return fail_archive(err, "was cut short or damaged");
        /* After a hole, even one byte takes up a block. */
        int64_t cost =
            offset != end && length < TREE_ENTRY_SIZE ? TREE_ENTRY_SIZE : (int64_t)length;
        if (charge(unpacker, cost > paid ? cost - paid : 0, err) < 0)
            return -1;
        paid = cost < paid ? paid - cost : 0;
        if (lseek(fd, offset, SEEK_SET) < 0 || fd_write_all(fd, bytes, length) < 0)
            return fail_disk(err);
        end = offset + (la_int64_t)length;
    }
}

static int make_file(struct unpacker *unpacker, const char *name, int64_t size,
                     const struct finish *finish, struct berth_error *err)
{
    AUTO(fd_close)
    int fd = openat(unpacker->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, size) < 0)
        return fail_disk(err);
    if (write_content(unpacker, fd, err) < 0)
        return -1;
    return seal(unpacker, fd, finish) < 0 ? fail_disk(err) : 0;
}

static int make(struct unpacker *unpacker, struct archive_entry *entry, const char *name,
                struct berth_error *err)
{
    const struct timespec time = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    const struct finish finish = {archive_entry_perm(entry) & KEPT_MODE, {time, time}};
    const char *target = archive_entry_symlink(entry);
    mode_t type = archive_entry_filetype(entry);
    if (type == AE_IFREG)
        return make_file(unpacker, name, archive_entry_size(entry), &finish, err);
    int made = type == AE_IFDIR                     ? enter(unpacker, name, &finish)
               : type == AE_IFLNK && target != NULL ? symlinkat(target, unpacker->dir, name)
                                                    : mkfifoat(unpacker->dir, name, 0600);
    return made < 0 ? fail_disk(err) : 0;
}

static int add(struct unpacker *unpacker, struct archive_entry *entry, const char *path,
               struct berth_error *err)
{
    while (!text_starts_with(path, buf_text(&unpacker->path)))
        if (leave(unpacker) < 0)
            return fail_disk(err);
    const char *name = path + unpacker->path.length;
    if (name[0] == '\0' || strchr(name, '/') != NULL || text_equal(name, ".") ||
        text_equal(name, ".."))
        return fail_archive(err, "holds an entry outside its directory");
    unpacker->entries++;
    return charge(unpacker, TREE_ENTRY_SIZE, err) < 0 ? -1 : make(unpacker, entry, name, err);
}

static int flush(struct unpacker *unpacker)
{
    while (unpacker->depth > 0)
        if (leave(unpacker) < 0)
            return -1;
    return unpacker->entries <= FEW_ENTRIES ? fsync(unpacker->dir) : syncfs(unpacker->dir);
}

static int unpack(struct unpacker *unpacker, struct berth_error *err)
{
    archive_read_support_format_tar(unpacker->archive);
    int status = archive_read_open(unpacker->archive, unpacker, NULL, read_block, NULL);
    for (struct archive_entry *entry; status >= ARCHIVE_WARN;) {
        unpacker->allowance = HEADER_LIMIT;
        status = archive_read_next_header(unpacker->archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            break;
        AUTO(mem_free) char *path = mem_strdup(archive_entry_pathname(entry));
        if (path == NULL)
            break;
        if (text_ends_with(path, "/"))
            path[strlen(path) - 1] = '\0';
        if (text_equal(path, WORK_LAST_ENTRY))
            return flush(unpacker) < 0 ? fail_disk(err) : 0;
        if (add(unpacker, entry, path, err) < 0)
            return -1;
    }
    return fail_archive(err, "was cut short or damaged");
}

int work_unpack(int socket, const char *directory, int64_t size_limit, struct berth_error *err)
{
    struct unpacker unpacker = {
        .archive = archive_read_new(),
        .socket = socket,
        .piece = mem_zalloc(PIECE),
        .allowance = HEADER_LIMIT,
        .size_limit = size_limit,
    };
    unpacker.dir = open_directory(AT_FDCWD, directory);
    int result = unpacker.dir >= 0
                     ? unpack(&unpacker, err)
                     : berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot open %s", directory);
    archive_read_free(unpacker.archive);
    fd_close(&unpacker.dir);
    buf_free(&unpacker.path);
    free(unpacker.above);
    free(unpacker.piece);
    return result;
}
