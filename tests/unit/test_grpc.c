#include "tests/support/test.h"

#include <string.h>

#include "actors/launcher/providers/grpc.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

/* The bytes are those of the examples in the Protocol Buffers manual, "Encoding". */
static void test_fields_are_written_as_the_manual_shows(void **state UNUSED)
{
    AUTO(buf_free) struct buf out = {0};
    protobuf_add_text(&out, 2, "testing");
    protobuf_add_text(&out, 2, NULL);
    size_t opened = protobuf_open(&out, 3);
    protobuf_add_number(&out, 1, 150);
    protobuf_close(&out, opened);
    protobuf_add_number(&out, 1, (uint64_t)-2);
    protobuf_add_float(&out, 30, 1.5F);
    const struct protobuf want = BYTES("\x12\x07testing"
                                       "\x1a\x03\x08\x96\x01"
                                       "\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"
                                       "\xf5\x01\0\0\xc0\x3f");
    assert_int_equal(out.length, want.length);
    assert_memory_equal(out.data, want.bytes, want.length);
    assert_int_equal((int32_t)protobuf_get_number(want, 1), -2);
    assert_int_equal(protobuf_get_number(protobuf_get_message(want, 3), 1), 150);
}

static void test_zero_and_empty_differ_from_absent(void **state UNUSED)
{
    const struct protobuf message = BYTES("\x08\x07\x08\0\x12\0\x1a\x01\x08\x22\x02x\0");
    assert_true(protobuf_has_number(message, 1));
    assert_int_equal(protobuf_get_number(message, 1), 0);
    assert_false(protobuf_has_number(message, 2));
    assert_non_null(protobuf_get_message(message, 2).bytes);
    assert_null(protobuf_get_message(message, 3).bytes); /* It is cut short. */
    assert_null(protobuf_get_text(message, 4));          /* It holds a NUL. */
    assert_null(protobuf_get_message(message, 5).bytes);
}

static const struct answer_case {
    const char *name;
    const char *status, *message;
    struct protobuf body;
    const char *reason, *says;
} answer_cases[] = {
    {"an empty stream", "0", .body = BYTES("")},
    {"two messages", "0", .body = BYTES("\0\0\0\0\0\0\0\0\0\x02\x08\x01")},
    {"fixed fields", "0", .body = BYTES("\0\0\0\0\x0e\x0dwxyz\x11stuvwxyz")},
    {"no status", .body = BYTES("\0\0\0\0\0"), "Gone", "without a gRPC status"},
    {"half a prefix", "0", .body = BYTES("\0\0\0"), "BadAnswer", "garbled"},
    {"half a message", "0", .body = BYTES("\0\0\0\0\x03\x08\x01"), "BadAnswer", "garbled"},
    {"compressed", "0", .body = BYTES("\x01\0\0\0\0"), "BadAnswer", "garbled"},
    {"field zero", "0", .body = BYTES("\0\0\0\0\x02\0\0"), "BadAnswer", "garbled"},
    {"a group", "0", .body = BYTES("\0\0\0\0\x02\x0b\x0c"), "BadAnswer", "garbled"},
    {"a string past the end", "0", .body = BYTES("\0\0\0\0\x03\x0a\x02x"), "BadAnswer", "garbled"},
    {"a number past 64 bits", "0",
     .body = BYTES("\0\0\0\0\x0b\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), "BadAnswer",
     "garbled"},
    {"a quota", "8", "100%25 used", .reason = "RateLimited",
     "(gRPC RESOURCE_EXHAUSTED): 100% used"},
    {"a bad token", "16", .reason = "Unauthenticated", "refused (gRPC UNAUTHENTICATED): (nothing)"},
    {"a broken escape", "14", "50%", .reason = "ProviderFailed", "(gRPC UNAVAILABLE): 50%"},
    {"control characters", "5", "a%0A%1Bb", .reason = "NotFound", "a\\x0a\\x1bb"},
    {"an unknown status", "0x", .reason = "ProviderFailed", "(gRPC UNKNOWN)"},
};

static void test_answer(void **state)
{
    const struct answer_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    int outcome = grpc_check_answer(row->status, row->message, row->body, &err);
    assert_int_equal(outcome, row->reason != NULL ? -1 : 0);
    if (row->reason != NULL) {
        assert_string_equal(err.reason, row->reason);
        assert_non_null(strstr(err.message, row->says));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fields_are_written_as_the_manual_shows),
        cmocka_unit_test(test_zero_and_empty_differ_from_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_table(answer_cases, test_answer);
}
