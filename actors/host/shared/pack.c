#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/content/walk.h"
#include "actors/host/shared/archive.h"
#include "runtime/base/fd.h"

enum {
    PIECE = 256 << 10,
    HOLE_PIECE = 1 << 30,
    LOAN = S_IRUSR | S_IXUSR,
    MOST_EXTENTS = 10000, /* The holes after that many are sent as zeros. */
};

struct packer {
    struct archive *archive;
    struct archive_entry *entry;
    char *piece;
    int socket;
};

static la_ssize_t send_block(struct archive *archive UNUSED, void *context, const void *bytes,
                             size_t length)
{
    return TEMP_FAILURE_RETRY(
        send(((struct packer *)context)->socket, bytes, length, MSG_NOSIGNAL));
}

static void describe(struct packer *packer, const char *path, const struct stat *status)
{
    mode_t type = status->st_mode & S_IFMT;
    bool travels = type == S_IFREG || type == S_IFDIR || type == S_IFLNK;
    archive_entry_clear(packer->entry);
    archive_entry_copy_pathname(packer->entry, path);
    archive_entry_set_mode(packer->entry,
                           (travels ? type : S_IFIFO) | (status->st_mode & ALLPERMS));
    archive_entry_set_mtime(packer->entry, status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    archive_entry_set_size(packer->entry, type == S_IFREG ? status->st_size : 0);
}

static int write_header(const struct packer *packer)
{
    errno = EPIPE;
    return archive_write_header(packer->archive, packer->entry) < ARCHIVE_WARN ? -1 : 0;
}

static void describe_holes(struct packer *packer, int fd, off_t size)
{
    off_t at = lseek(fd, 0, SEEK_HOLE);
    if (at < 0 || at >= size)
        return;
    at = 0;
    for (int count = 1; (at = lseek(fd, at, SEEK_DATA)) >= 0 && at < size; count++) {
        off_t end = lseek(fd, at, SEEK_HOLE);
        end = end <= at || end > size || count == MOST_EXTENTS ? size : end;
        archive_entry_sparse_add_entry(packer->entry, at, end - at);
        at = end;
    }
    if (archive_entry_sparse_count(packer->entry) == 0 && lseek(fd, 0, SEEK_DATA) < 0)
        archive_entry_sparse_add_entry(packer->entry, size - 1, 1);
}

/* libarchive wants to be given the holes too, though it neither reads nor sends them. They may be
 * vast, so an empty send looks for the end of the connection. */
static int write_hole(struct packer *packer, off_t length)
{
    if (length == 0)
        return 0;
    void *zeros = mmap(NULL, HOLE_PIECE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return -1;
    for (; length > 0 && send_block(NULL, packer, "", 0) == 0; length -= HOLE_PIECE)
        archive_write_data(packer->archive, zeros,
                           length < HOLE_PIECE ? (size_t)length : HOLE_PIECE);
    munmap(zeros, HOLE_PIECE);
    return length > 0 ? -1 : 0;
}

/* A file that has shrunk is padded. */
static int write_extent(struct packer *packer, int fd, off_t at, off_t end)
{
    while (at < end) {
        size_t wanted = end - at < PIECE ? (size_t)(end - at) : PIECE;
        ssize_t length = TEMP_FAILURE_RETRY(pread(fd, packer->piece, wanted, at));
        if (length < 0)
            return -1;
        if (length == 0) {
            memset(packer->piece, 0, wanted);
            length = (ssize_t)wanted;
        }
        errno = EPIPE;
        if (archive_write_data(packer->archive, packer->piece, (size_t)length) < 0)
            return -1;
        at += length;
    }
    return 0;
}

static int write_content(struct packer *packer, int fd, off_t size)
{
    if (archive_entry_sparse_reset(packer->entry) == 0)
        return write_extent(packer, fd, 0, size);
    la_int64_t start, length, end = 0;
    for (; archive_entry_sparse_next(packer->entry, &start, &length) == ARCHIVE_OK;
         end = start + length)
        if (write_hole(packer, start - end) < 0 ||
            write_extent(packer, fd, start, start + length) < 0)
            return -1;
    return write_hole(packer, size - end);
}

static int add_file(struct packer *packer, const struct walk_entry *entry)
{
    struct stat status;
    AUTO(fd_close) int fd = walk_open_file(entry, LOAN, &status);
    if (fd < 0)
        return errno == ENOENT ? 0 : -1;
    describe(packer, entry->path, &status);
    describe_holes(packer, fd, status.st_size);
    return write_header(packer) < 0 ? -1 : write_content(packer, fd, status.st_size);
}

static enum walk_verdict visit(void *context, const struct walk_entry *entry)
{
    struct packer *packer = context;
    if (entry->depth == 0)
        return WALK_ON;
    if (S_ISREG(entry->stat.st_mode))
        return add_file(packer, entry);
    describe(packer, entry->path, &entry->stat);
    if (S_ISLNK(entry->stat.st_mode)) {
        ssize_t length = readlinkat(entry->parent, entry->name, packer->piece, PATH_MAX);
        if (length < 0)
            return errno == ENOENT || errno == EINVAL ? WALK_ON : WALK_FAILED;
        packer->piece[length] = '\0';
        archive_entry_copy_symlink(packer->entry, packer->piece);
    }
    return write_header(packer);
}

static int pack(struct packer *packer, const char *directory, struct berth_error *err)
{
    static const struct walk_visitor visitor = {.lend = LOAN, .visit = visit};
    archive_write_set_format_pax(packer->archive);
    archive_write_set_options(packer->archive, "hdrcharset=BINARY"); /* Names are bytes. */
    archive_write_set_bytes_per_block(packer->archive, PIECE);
    archive_write_set_bytes_in_last_block(packer->archive, 1);
    archive_write_open(packer->archive, packer, NULL, send_block, NULL);
    if (walk_tree(AT_FDCWD, directory, &visitor, packer, err) < 0)
        return -1;
    describe(packer, WORK_LAST_ENTRY, &(struct stat){.st_mode = S_IFDIR | S_IRWXU});
    if (write_header(packer) < 0 || archive_write_close(packer->archive) < ARCHIVE_WARN)
        return berth_fail(err, BERTH_REASON_GONE, "the connection ended");
    return 0;
}

int work_pack(const char *directory, int socket, struct berth_error *err)
{
    AUTO(mem_free) char *piece = mem_zalloc(PIECE);
    struct packer packer = {archive_write_new(), archive_entry_new(), piece, socket};
    int result = pack(&packer, directory, err);
    archive_entry_free(packer.entry);
    archive_write_free(packer.archive);
    return result;
}
