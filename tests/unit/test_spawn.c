#include <string.h>

#include "proto/spawn/spawn.h"
#include "tests/support/test.h"

static void test_a_job_arrives_whole(UNUSED void **state)
{
    AUTO(spawn_message_free) struct spawn_message sent = {.type = SPAWN_START};
    sent.id = mem_strdup("a");
    sent.job = (struct spawn_job){.memory_bytes = INT64_C(5) << 32,
                                  .workspace = mem_strdup("/two\nlines"),
                                  .mount_path = mem_strdup("/workspace")};
    strlist_add(&sent.job.env, "A=\"\n");
    spawn_job_add_port(&sent.job, 65535);
    spawn_job_add_scratch(&sent.job, "/cache", 7);
    AUTO(buf_free) struct buf bytes = {0};
    spawn_encode(&bytes, &sent);

    AUTO(spawn_message_free) struct spawn_message got = {0};
    assert_int_equal(spawn_decode(bytes.data, bytes.length, &got), bytes.length);
    assert_int_equal(got.type, SPAWN_START);
    assert_int_equal(got.job.memory_bytes, sent.job.memory_bytes);
    assert_string_equal(got.job.workspace, "/two\nlines");
    assert_true(strlist_equal(&got.job.env, &sent.job.env));
    assert_int_equal(got.job.ports[0], 65535);
    assert_int_equal(got.job.scratch[0].size_limit, 7);
    assert_null(got.job.rootfs);
    assert_false(got.job.read_only_root || got.job.borrowed || got.job.writable_git);
}

static void test_output_cannot_pass_for_a_message(UNUSED void **state)
{
    static const char output[] = "\xff\0\n{\"type\":\"ready\",\"id\":\"b\"}\n";
    AUTO(buf_free) struct buf bytes = {0};
    spawn_encode(&bytes,
                 &(struct spawn_message){
                     .type = SPAWN_LOG, .id = "a", .bytes = output, .length = sizeof output});

    for (size_t length = 0; length < bytes.length; length++) {
        AUTO(spawn_message_free) struct spawn_message part = {0};
        assert_int_equal(spawn_decode(bytes.data, length, &part), 0);
    }
    AUTO(spawn_message_free) struct spawn_message got = {0};
    assert_int_equal(spawn_decode(bytes.data, bytes.length, &got), bytes.length);
    assert_int_equal(got.length, sizeof output);
    assert_memory_equal(got.bytes, output, sizeof output);
}

static const struct stray_case {
    const char *name;
    const char *line;
} stray_cases[] = {
    {"text", "berth-spawner: no room\n"},
    {"an empty line", "\n"},
    {"an unknown type", "{\"type\":\"pause\",\"id\":\"a\"}\n"},
    {"no id", "{\"type\":\"stop\"}\n"},
    {"an end with no cause", "{\"type\":\"ended\",\"id\":\"a\"}\n"},
    {"a job with no workspace", "{\"type\":\"start\",\"id\":\"a\",\"job\":{}}\n"},
};

static void test_other_lines_are_stray(void **state)
{
    const struct stray_case *row = *state;
    AUTO(spawn_message_free) struct spawn_message got = {0};
    assert_int_equal(spawn_decode(row->line, strlen(row->line), &got), strlen(row->line));
    assert_int_equal(got.type, SPAWN_STRAY);
    assert_int_equal(got.length, strlen(row->line) - 1);
    assert_null(got.id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_job_arrives_whole),
        cmocka_unit_test(test_output_cannot_pass_for_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_table(stray_cases, test_other_lines_are_stray);
}
