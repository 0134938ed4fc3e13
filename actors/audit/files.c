/* A cursor is NAME-OFFSET. A file is named by the digest of its first line, which rotation keeps.
 */
#include "actors/audit/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/digest.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    NAMING_BYTES = 512,
    NAME_LENGTH = 16,
};

static char *path_at(const char *path, int age)
{
    return age == 0 ? mem_strdup(path) : mem_format("%s.%d", path, age);
}

/* Writing. */

static int rotate(const char *path)
{
    for (int age = AUDIT_FILES - 1; age > 0; age--) {
        AUTO(mem_free) char *from = path_at(path, age - 1);
        AUTO(mem_free) char *to = path_at(path, age);
        if (rename(from, to) < 0 && errno != ENOENT)
            return -1;
    }
    return 0;
}

/* A crash may have left half a line, which must not spoil the next. */
static int end_last_line(int fd, off_t size)
{
    char last = '\n';
    if (size > 0 && pread(fd, &last, 1, size - 1) < 0)
        return -1;
    return last == '\n' ? 0 : fd_write_all(fd, "\n", 1);
}

int audit_files_append(const char *path, size_t limit, const struct buf *lines,
                       struct berth_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > 0 &&
        (size_t)status.st_size + lines->length > limit && rotate(path) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot rotate %s", path);

    AUTO(fd_close) int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || fstat(fd, &status) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot open %s", path);
    if (end_last_line(fd, status.st_size) == 0 && fd_write_all(fd, lines->data, lines->length) == 0)
        return 0;
    berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write %s", path);
    if (ftruncate(fd, status.st_size) < 0)
        berth_fail_context(err, "its last line may be torn");
    return -1;
}

/* Reading. */

struct shelf { /* The files that hold anything, oldest first. */
    struct {
        int fd;
        char *name;
    } files[AUDIT_FILES];
    size_t count;
};

static void shelf_close(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++) {
        fd_close(&shelf->files[i].fd);
        free(shelf->files[i].name);
    }
}

static int shelf_open(struct shelf *shelf, const char *path, struct berth_error *err)
{
    for (int age = AUDIT_FILES - 1; age >= 0; age--) {
        AUTO(mem_free) char *file = path_at(path, age);
        AUTO(fd_close) int fd = open(file, O_RDONLY | O_CLOEXEC);
        char start[NAMING_BYTES + 1] = {0};
        ssize_t got = fd >= 0 ? read(fd, start, NAMING_BYTES) : -1;
        if (got < 0 && errno != ENOENT)
            return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read %s", file);
        if (got <= 0)
            continue;
        start[strcspn(start, "\n")] = '\0';
        shelf->files[shelf->count].name = digest_hex((const char *[]){start}, 1, NAME_LENGTH);
        shelf->files[shelf->count++].fd = fd_take(&fd);
    }
    return 0;
}

/* Leaves *index and *offset alone unless the cursor's file is still there. */
static bool locate(const struct shelf *shelf, const char *cursor, size_t *index, off_t *offset)
{
    for (size_t i = 0; i < shelf->count; i++) {
        if (text_starts_with(cursor, shelf->files[i].name)) {
            *index = i;
            *offset = strtoll(cursor + NAME_LENGTH + 1, NULL, 10);
            return true;
        }
    }
    return false;
}

static bool is_cursor(const char *text)
{
    if (strspn(text, "0123456789abcdef") != NAME_LENGTH || text[NAME_LENGTH] != '-')
        return false;
    size_t digits = strspn(text + NAME_LENGTH + 1, "0123456789");
    return digits > 0 && digits < 16 && text[NAME_LENGTH + 1 + digits] == '\0';
}

int audit_files_read(const char *path, const char *cursor, struct audit_page *page,
                     struct berth_error *err)
{
    bool continues = cursor != NULL && cursor[0] != '\0';
    if (continues && !is_cursor(cursor))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "that is not a cursor; give the last page's, or none");
    AUTO(shelf_close) struct shelf shelf = {0};
    if (shelf_open(&shelf, path, err) < 0)
        return -1;
    size_t index = 0;
    off_t offset = 0;
    page->missed = continues && !locate(&shelf, cursor, &index, &offset);
    if (shelf.count == 0) {
        page->cursor = mem_strdup("");
        return 0;
    }

    char *bytes = buf_reserve(&page->lines, AUDIT_PAGE_BYTES);
    ssize_t got = pread(shelf.files[index].fd, bytes, AUDIT_PAGE_BYTES, offset);
    if (got < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read %s", path);
    bool full = got == AUDIT_PAGE_BYTES;
    const char *last = full ? memrchr(bytes, '\n', (size_t)got) : NULL;
    buf_commit(&page->lines, (size_t)(last != NULL ? last + 1 - bytes : got));

    offset += (off_t)page->lines.length;
    page->more = full || index + 1 < shelf.count;
    if (page->more && !full) {
        index++;
        offset = 0;
    }
    page->cursor = mem_format("%s-%lld", shelf.files[index].name, (long long)offset);
    return 0;
}
