/* What a service makes of a host that it cannot trust: its archives, its frames and its token. */
#include "tests/support/test.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "actors/host/shared/archive.h"
#include "proto/reasons.h"
#include "proto/resource/host.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/fd.h"

enum {
    SIZE_LIMIT = 3 * TREE_ENTRY_SIZE
};

struct member {
    const char *path;
    mode_t mode;
    const char *target;
    size_t size;
};
// clang-format off
#define FILE_AT(at) {at, .mode = S_IFREG | 0644}
#define LAST {WORK_LAST_ENTRY, .mode = S_IFDIR}

static const struct archive_case {
    const char *name;
    struct member members[5];
    const char *refusal; /* NULL if it is taken, and `a` then has this mode: */
    mode_t mode;
} archive_cases[] = {
    {"setuid is dropped", {{"a", .mode = S_IFREG | 06755}, LAST}, .mode = S_IFREG | 0755},
    {"a device is none", {{"a", .mode = S_IFCHR | 0666}, LAST}, .mode = S_IFIFO | 0600},
    {"the limit is reached", {{"a", S_IFREG | 0600, .size = SIZE_LIMIT}, LAST},
     .mode = S_IFREG | 0600},
    {"the limit is passed", {{"a", S_IFREG, .size = SIZE_LIMIT + 1}, LAST}, .refusal = "sizeLimit"},
    {"empty files count", {FILE_AT("a"), FILE_AT("b"), FILE_AT("c"), FILE_AT("d"), LAST},
     .refusal = "sizeLimit"},
    {"no last entry", {FILE_AT("a")}, .refusal = "cut short"},
    {"a parent", {FILE_AT("../a"), LAST}, .refusal = "outside"},
    {"a parent as a directory", {{"..", .mode = S_IFDIR}, LAST}, .refusal = "outside"},
    {"a parent further in", {{"d", .mode = S_IFDIR | 0700}, FILE_AT("d/../../a"), LAST},
     .refusal = "outside"},
    {"through a link", {{"l", S_IFLNK, .target = ".."}, FILE_AT("l/a"), LAST}, .refusal = "outside"},
    {"onto a link", {{"l", S_IFLNK, .target = "../a"}, FILE_AT("l"), LAST}, .refusal = "twice"},
};
// clang-format on

static int archive_of(const struct member *members, size_t count)
{
    static const char zeros[SIZE_LIMIT + 1];
    int fd = memfd_create("archive", MFD_CLOEXEC);
    struct archive *archive = archive_write_new();
    archive_write_set_format_pax(archive);
    archive_write_open_fd(archive, fd);
    for (const struct member *each = members; each < members + count && each->path; each++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, each->path);
        archive_entry_set_mode(entry, each->mode);
        archive_entry_set_symlink(entry, each->target);
        archive_entry_set_size(entry, (la_int64_t)each->size);
        assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
        archive_write_data(archive, zeros, each->size);
        archive_entry_free(entry);
    }
    archive_write_free(archive);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static void test_archive(void **state)
{
    const struct archive_case *row = *state;
    char top[] = "/tmp/berth-test.XXXXXX";
    assert_non_null(mkdtemp(top));
    AUTO(fd_close) int dir = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(mem_free) char *stage = mem_format("%s/stage", top);
    assert_int_equal(mkdir(stage, S_IRWXU), 0);

    AUTO(fd_close) int fd = archive_of(row->members, COUNT(row->members));
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(work_unpack(fd, stage, SIZE_LIMIT, &err), row->refusal != NULL ? -1 : 0);
    struct stat status;
    assert_int_equal(fstatat(dir, "a", &status, 0), -1);
    if (row->refusal != NULL) {
        assert_contains(err.message, row->refusal);
    } else {
        assert_int_equal(fstatat(dir, "stage/a", &status, 0), 0);
        assert_int_equal(status.st_mode, row->mode);
    }
    tree_remove(AT_FDCWD, top, NULL);
}

/* Reading them would take minutes. */
static void test_vast_holes_travel_unread(void **state UNUSED)
{
    const off_t gap = (off_t)1 << 38;
    char top[] = "/tmp/berth-test.XXXXXX";
    assert_non_null(mkdtemp(top));
    AUTO(mem_free) char *path = mem_format("%s/a", top);
    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(pwrite(fd, "x", 1, gap), 1);
    assert_int_equal(pwrite(fd, "y", 1, 2 * gap), 1);
    assert_int_equal(ftruncate(fd, 3 * gap), 0);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(work_pack(top, ends[0], NULL), 0);
    close(ends[0]);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(work_unpack(ends[1], top, 1 << 20, NULL), 0);
    close(ends[1]);

    AUTO(fd_close) int copy = open(path, O_RDONLY | O_CLOEXEC);
    char marks[3] = "";
    assert_int_equal(pread(copy, &marks[0], 1, gap), 1);
    assert_int_equal(pread(copy, &marks[1], 1, 2 * gap), 1);
    assert_string_equal(marks, "xy");
    assert_int_equal(lseek(copy, 0, SEEK_END), 3 * gap);
    tree_remove(AT_FDCWD, top, NULL);
}

static const struct frame_case {
    const char *name;
    const char *bytes;
    size_t length;
    int result;
} frame_cases[] = {
    {"data", "\4\0\0\0\1x", 6, 0},
    {"half a head", "\4\0\0", 3, -1},
    {"an unknown type", "\10\0\0\0\1", 5, -1},
    {"data of no stream", "\4\0\0\0\0x", 6, -1},
    {"a short credit", "\5\0\0\0\1\1", 6, -1},
};

static void test_frame(void **state)
{
    const struct frame_case *row = *state;
    struct tunnel_frame frame;
    assert_int_equal(tunnel_decode(row->bytes, row->length, &frame, NULL), row->result);
}

static void test_a_token_ends_at_its_time_or_with_its_sandbox(void **state UNUSED)
{
    AUTO(mem_free) char *digest = host_token_digest("token");
    AUTO(host_record_free)
    struct host_record record = {
        .token_ends_ms = 1000, .token_digest = mem_strdup(digest), .address = mem_strdup("/door")};
    assert_true(host_record_admits(&record, digest, 999));
    assert_false(host_record_admits(&record, digest, 1000));
    host_record_vacate(&record);
    assert_false(host_record_admits(&record, digest, 0));
}

static const struct fetch_case {
    const char *name;
    char *reason;
    int64_t now_ms;
    bool is_given_up;
} fetch_cases[] = {
    {"a host that cuts its work short is asked again", BERTH_REASON_BAD_REQUEST, 999, false},
    {"but not once its token has ended", BERTH_REASON_BAD_REQUEST, 1000, true},
    {"work past the size limit is not asked for again", BERTH_REASON_TOO_LARGE, 0, true},
    {"work outlasts its token while the disk is full", BERTH_REASON_WORKSPACE, 1000, false},
    {"and while no socket or thread can be had", BERTH_REASON_OVERLOADED, 1000, false},
};

static void test_failed_last_fetch(void **state)
{
    const struct fetch_case *row = *state;
    const struct host_record record = {.token_ends_ms = 1000};
    const struct berth_error failure = {row->reason, "it failed"};
    assert_int_equal(host_record_gives_work_up(&record, &failure, row->now_ms), row->is_given_up);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vast_holes_travel_unread),
        cmocka_unit_test(test_a_token_ends_at_its_time_or_with_its_sandbox)};
    return run_table(archive_cases, test_archive) + run_table(frame_cases, test_frame) +
           run_table(fetch_cases, test_failed_last_fetch) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
