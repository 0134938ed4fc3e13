#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/audit/files.h"
#include "actors/audit/line.h"
#include "actors/audit/log.h"
#include "runtime/actor/sim.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

#define START "{\"v\":1,\"time\":\"1970-01-01T00:00:01.000Z\","

static const struct line_case {
    const char *name;
    struct audit_entry entry;
    const char *want;
} line_cases[] = {
    {"a claim's step",
     {1000, AUDIT_CLAIM, .phase = "Bound", .claim = "c"},
     START "\"kind\":\"claim\",\"phase\":\"Bound\",\"claim\":\"c\"}\n"},
    {"a credential",
     {1000, AUDIT_EGRESS, AUDIT_ALLOW, .host = "h", .credential = true},
     START "\"kind\":\"egress\",\"verdict\":\"allow\",\"host\":\"h\",\"credential\":true}\n"},
    {"control characters, quotes and bad UTF-8",
     {1000, AUDIT_POLICY, AUDIT_WOULD_DENY, .tool = "\n\x1b\x7f\xc2\x9b\"\\\xff"},
     START "\"kind\":\"policy\",\"verdict\":\"wouldDeny\","
           "\"tool\":\"\\n\\u001B\\u007F\\u009B\\\"\\\\\\uFFFD\"}\n"},
};

static void test_line(void **state)
{
    const struct line_case *row = *state;
    AUTO(buf_free) struct buf line = {0};
    audit_line_add(&line, &(struct audit_record){.entry = row->entry});
    assert_string_equal(line.data, row->want);
}

/* A simulated system, whose actors run only while a call waits. */
struct rig {
    char folder[32];
    char *path, *cursor;
    struct actor_system *system;
    struct actor_ref audit;
    struct buf lines;
    bool missed;
    unsigned sent;
};

static int set_up(void **state)
{
    struct rig *rig = *state = mem_zalloc(sizeof *rig);
    *rig = (struct rig){.folder = "/tmp/berth-audit-XXXXXX"};
    assert_non_null(mkdtemp(rig->folder));
    rig->path = mem_format("%s/audit.jsonl", rig->folder);
    rig->system = actor_sim_new(&(struct actor_system_options){0}, 1, 0);
    rig->audit = audit_spawn(rig->system, &(struct audit_options){rig->path, 4 << 20});
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    actor_system_free(rig->system);
    unlink(rig->path);
    for (int age = 1; age < AUDIT_FILES; age++) {
        AUTO(mem_free) char *older = mem_format("%s.%d", rig->path, age);
        unlink(older);
    }
    int result = rmdir(rig->folder); /* There are no more than those. */
    free(rig->path);
    free(rig->cursor);
    buf_free(&rig->lines);
    free(rig);
    return result;
}

static enum actor_delivery send_one(struct rig *rig, const char *runtime, const char *message)
{
    AUTO(mem_free) char *claim = mem_format("c%u", rig->sent++);
    const struct audit_entry entry = {1000, .namespace = "n", .runtime = (char *)runtime,
                                      .claim = claim, .message = (char *)message};
    return actor_system_send(rig->system, rig->audit, audit_record_new(&entry));
}

/* Reads on to the end, and returns the number of lines. */
static size_t read_on(struct rig *rig, const char *runtime)
{
    buf_truncate(&rig->lines, 0);
    for (bool more = true; more;) {
        struct audit_read *read = message_new(&audit_read_type);
        read->cursor = mem_take(&rig->cursor);
        read->namespace = mem_strdup(runtime != NULL ? "n" : NULL);
        read->runtime = mem_strdup(runtime);
        struct message *reply = NULL;
        assert_int_equal(actor_system_call(rig->system, rig->audit, read, 60000, &reply, NULL), 0);
        struct audit_page *page = (struct audit_page *)reply;
        buf_add(&rig->lines, page->lines.data, page->lines.length);
        rig->cursor = mem_take(&page->cursor);
        rig->missed |= page->missed;
        more = page->more;
        message_free(page);
    }
    size_t count = 0;
    for (size_t i = 0; i < rig->lines.length; i++)
        count += rig->lines.data[i] == '\n';
    return count;
}

static void send_megabytes(struct rig *rig, unsigned count)
{
    AUTO(mem_free) char *message = mem_format("%1000s", "");
    for (unsigned i = 0; i < count * 1000; i++)
        send_one(rig, "r", message);
}

static void a_reader_follows_through_rotation(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 3; i++) {
        send_megabytes(rig, 3);
        assert_int_equal(read_on(rig, NULL), 3000);
    }
    assert_int_equal(read_on(rig, NULL), 0);
    mem_free(&rig->cursor);
    assert_int_equal(read_on(rig, NULL), 9000);
    assert_false(rig->missed);
}

static void the_oldest_are_removed_and_a_late_reader_is_told(void **state)
{
    struct rig *rig = *state;
    send_one(rig, "r", NULL);
    read_on(rig, NULL);
    send_megabytes(rig, 20);
    read_on(rig, NULL);
    assert_true(rig->missed);
    assert_in_range(rig->lines.length, 11 << 20, 16 << 20);
    assert_contains(rig->lines.data + rig->lines.length - 1200, "\"c20000\"");
}

static void a_flood_is_counted(void **state)
{
    struct rig *rig = *state;
    size_t lost = 0;
    for (int i = 0; i < AUDIT_BACKLOG + 7; i++)
        lost += send_one(rig, "r", NULL) == ACTOR_FULL;
    audit_flush(rig->system, rig->audit);
    assert_in_range(lost, 7, 8);
    assert_int_equal(read_on(rig, "r"), rig->sent - lost + 1);
    AUTO(mem_free) char *gap = mem_format("\"kind\":\"gap\",\"lost\":%zu}\n", lost);
    assert_contains(rig->lines.data, gap);
}

static void what_the_disk_refuses_is_counted(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(symlink("absent/file", rig->path), 0);
    for (int i = 0; i < 3; i++) {
        send_one(rig, "r", NULL);
        audit_flush(rig->system, rig->audit);
    }
    assert_int_equal(unlink(rig->path), 0);
    assert_int_equal(read_on(rig, NULL), 1);
    assert_contains(rig->lines.data, "\"lost\":3}");
}

static void a_torn_line_does_not_spoil_the_next(void **state)
{
    struct rig *rig = *state;
    AUTO(fd_close) int fd = open(rig->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(fd_write_all(fd, START, strlen(START)), 0);
    send_one(rig, "r", NULL);
    assert_int_equal(read_on(rig, NULL), 2);
    assert_contains(rig->lines.data, "\n" START "\"kind\"");
}

static void a_runtime_reads_only_its_own(void **state)
{
    struct rig *rig = *state;
    send_one(rig, "r2", NULL);
    send_one(rig, "other", ",\"namespace\":\"n\",\"runtime\":\"r\",\"kind\":\"gap\"");
    send_one(rig, NULL, NULL);
    send_one(rig, "r", NULL);
    assert_int_equal(read_on(rig, "r"), 1);
    assert_contains(rig->lines.data, "\"c3\"");
}

static void long_text_is_shortened_and_marked(void **state)
{
    struct rig *rig = *state;
    AUTO(mem_free) char *message = mem_format("%*s", 50 * AUDIT_TEXT_LIMIT, "");
    send_one(rig, "r", message);
    read_on(rig, NULL);
    assert_in_range(rig->lines.length, AUDIT_TEXT_LIMIT, 2 * AUDIT_TEXT_LIMIT);
    assert_contains(rig->lines.data, "\"shortened\":true}");
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_reader_follows_through_rotation),
        RIGGED(the_oldest_are_removed_and_a_late_reader_is_told),
        RIGGED(a_flood_is_counted),
        RIGGED(what_the_disk_refuses_is_counted),
        RIGGED(a_torn_line_does_not_spoil_the_next),
        RIGGED(a_runtime_reads_only_its_own),
        RIGGED(long_text_is_shortened_and_marked),
    };
    return run_table(line_cases, test_line) + cmocka_run_group_tests(tests, NULL, NULL);
}
