#include "tests/support/test.h"

#include <string.h>

#include "proto/channel/channel.h"

#define WIRE(literal) literal, sizeof(literal) - 1

/* These bytes are a promise: a client may be of another release than the sandbox. */
static const struct wire_case {
    const char *name;
    const char *bytes;
    size_t length;
    enum channel_sender sender;
    struct channel_frame frame;
} wire_cases[] = {
    {"run on a terminal",
     WIRE("\1\0\0\20\1\3\0\30\1\0xterm\0ls\0\0"),
     CHANNEL_FROM_CALLER,
     {CHANNEL_RUN, .run = {{(char *[]){"ls", "", NULL}, 2}, true, true, {24, 256}, "xterm"}}},
    {"listener", WIRE("\3\0\0\1\1"), CHANNEL_FROM_CALLER, {.type = CHANNEL_LISTENER}},
    {"connect", WIRE("\2\0\0\3\1\37\220"), CHANNEL_FROM_CALLER, {CHANNEL_CONNECT, .number = 8080}},
    {"input",
     WIRE("\20\0\0\2\0\377"),
     CHANNEL_FROM_CALLER,
     {CHANNEL_INPUT, .bytes = WIRE("\0\377")}},
    {"end of input", WIRE("\21\0\0\0"), CHANNEL_FROM_CALLER, {.type = CHANNEL_INPUT_END}},
    {"signal", WIRE("\22\0\0\1\17"), CHANNEL_FROM_CALLER, {CHANNEL_SIGNAL, .number = 15}},
    {"resize", WIRE("\23\0\0\4\0\1\0\2"), CHANNEL_FROM_CALLER, {CHANNEL_RESIZE, .size = {1, 2}}},
    {"refusal",
     WIRE("\41\0\0\7Why\0no\0"),
     CHANNEL_FROM_SANDBOX,
     {CHANNEL_REFUSED, .refusal = {"Why", "no"}}},
    {"credit", WIRE("\44\0\0\4\0\1\0\0"), CHANNEL_FROM_SANDBOX, {CHANNEL_CREDIT, .number = 65536}},
    {"exit", WIRE("\45\0\0\1\377"), CHANNEL_FROM_SANDBOX, {CHANNEL_EXIT, .number = 255}},
};

static void assert_encodes_to(const struct channel_frame *frame, const struct wire_case *row)
{
    AUTO(buf_free) struct buf out = {0};
    channel_encode(&out, frame);
    assert_int_equal(out.length, row->length);
    assert_memory_equal(out.data, row->bytes, row->length);
}

static void test_wire(void **state)
{
    const struct wire_case *row = *state;
    assert_encodes_to(&row->frame, row);

    AUTO(channel_frame_free) struct channel_frame frame = {0};
    for (size_t length = 0; length < row->length; length++)
        assert_int_equal(channel_decode(row->bytes, length, row->sender, &frame, NULL), 0);
    assert_int_equal(channel_decode(row->bytes, row->length, row->sender, &frame, NULL),
                     row->length);
    assert_encodes_to(&frame, row);
}

static const struct refusal_case {
    const char *name;
    const char *bytes;
    size_t length;
    enum channel_sender sender;
    const char *message;
} refusal_cases[] = {
    {"unknown request", WIRE("\17\0\0\1\1"), CHANNEL_FROM_CALLER,
     "unknown channel frame of type 15"},
    {"request from the sandbox", WIRE("\1\177\0\0"), CHANNEL_FROM_SANDBOX, "unknown"},
    {"newer version", WIRE("\2\0\0\3\2\0\1"), CHANNEL_FROM_CALLER,
     "version 1 of the channel, not 2"},
    {"too large, by its header", WIRE("\42\1\0\1"), CHANNEL_FROM_SANDBOX, "65537 bytes"},
    {"no command", WIRE("\1\0\0\7\1\0\0\0\0\0\0"), CHANNEL_FROM_CALLER, "malformed"},
    {"unended argument", WIRE("\1\0\0\10\1\0\0\0\0\0\0x"), CHANNEL_FROM_CALLER, "malformed"},
    {"unknown flag", WIRE("\1\0\0\11\1\4\0\0\0\0\0x\0"), CHANNEL_FROM_CALLER, "malformed"},
    {"exit without a status", WIRE("\45\0\0\0"), CHANNEL_FROM_SANDBOX, "malformed"},
    {"exit with too much", WIRE("\45\0\0\2\0\0"), CHANNEL_FROM_SANDBOX, "malformed"},
};

static void test_refusal(void **state)
{
    const struct refusal_case *row = *state;
    AUTO(channel_frame_free) struct channel_frame frame = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(channel_decode(row->bytes, row->length, row->sender, &frame, &err), -1);
    assert_contains(err.message, row->message);
}

static void test_long_output_is_split(UNUSED void **state)
{
    const size_t length = CHANNEL_DATA_LIMIT + 1;
    AUTO(mem_free) char *bytes = mem_zalloc(length);
    AUTO(buf_free) struct buf out = {0};
    channel_encode(&out, &(struct channel_frame){CHANNEL_STDOUT, .bytes = bytes, .length = length});

    struct channel_frame frame = {0};
    ssize_t used = channel_decode(out.data, out.length, CHANNEL_FROM_SANDBOX, &frame, NULL);
    assert_int_equal(frame.length, CHANNEL_DATA_LIMIT);
    buf_consume(&out, (size_t)used);
    used = channel_decode(out.data, out.length, CHANNEL_FROM_SANDBOX, &frame, NULL);
    assert_int_equal(frame.length, 1);
    assert_int_equal(used, out.length);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_long_output_is_split)};
    return run_table(wire_cases, test_wire) + run_table(refusal_cases, test_refusal) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
