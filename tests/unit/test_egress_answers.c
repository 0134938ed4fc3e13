/* What keeps a secret whole for redaction: ranges, fragments and inflating. */
#include "tests/support/test.h"

#include <string.h>
#include <zlib.h>

#include "proto/egress/frames.h"
#include "proto/egress/inflater.h"
#include "proto/egress/range.h"
#include "runtime/base/text.h"

/* The margin is 10. */
static const struct range_case {
    const char *name, *asked, *widened, *sent, *narrowed;
    int64_t skip, left;
} range_cases[] = {
    {"the middle", "bytes=30-39", "bytes=20-49", "bytes 20-49/100", "bytes 30-39/100", 10, 10},
    {"near the start", "Bytes=3-4", "bytes=0-14", "bytes 0-14/100", "bytes 3-4/100", 3, 2},
    {"over the end", "bytes=95-200", "bytes=85-210", "bytes 85-99/100", "bytes 95-99/100", 10, 5},
    {"the rest", "bytes=50-", "bytes=40-", "bytes 40-99/100", "bytes 50-99/100", 10, 50},
    {"the last few", "bytes=-5", "bytes=-15", "bytes 85-99/100", "bytes 95-99/100", 10, 5},
    {"more than there are", "bytes=-500", "bytes=-510", "bytes 0-99/100", "bytes 0-99/100", 0, 100},
    {"just past the end", "bytes=100-", "bytes=90-", "bytes 90-99/100", "bytes */100", 10, 0},
    {"less than was asked", "bytes=0-", "bytes=0-", "bytes 0-49/100", "bytes 0-39/100", 0, 40},
    {"no known total", "bytes=30-39", "bytes=20-49", "bytes 20-49/*", "bytes 30-39/*", 10, 10},
    {"the last few of no known total", "bytes=-5", "bytes=-15", "bytes 85-99/*", .narrowed = NULL},
    {"no margin before", "bytes=30-39", "bytes=20-49", "bytes 30-49/100", .narrowed = NULL},
    {"nothing but margin", "bytes=30-39", "bytes=20-49", "bytes 20-39/100", .narrowed = NULL},
    {"no Content-Range", "bytes=30-39", "bytes=20-49", NULL, .narrowed = NULL},
    {"an end past the total", "bytes=30-39", "bytes=20-49", "bytes 20-49/40", .narrowed = NULL},
    {"two ranges", "bytes=0-1,5-6", NULL, "bytes 0-99/100", .narrowed = NULL},
    {"backwards", "bytes=5-4", .narrowed = NULL},
    {"no numbers", "bytes=-", .narrowed = NULL},
    {"too large", "bytes=0-9223372036854775807", .narrowed = NULL},
};

static void test_range(void **state)
{
    const struct range_case *row = *state;
    struct egress_range range = {0};
    AUTO(mem_free) char *widened = egress_range_widen(&range, row->asked, 10);
    AUTO(mem_free) char *narrowed = egress_range_narrow(&range, row->sent, NULL);
    assert_true(text_equal(widened, row->widened));
    assert_true(text_equal(narrowed, row->narrowed));
    assert_int_equal(range.skip, row->skip);
    assert_int_equal(range.left, row->left);
}

static const struct matcher *matcher_of(const char *first, const char *second)
{
    AUTO(strlist_free) struct strlist patterns = {0};
    strlist_add(&patterns, first);
    strlist_add(&patterns, second);
    return matcher_new(&patterns, MATCHER_EXACT);
}

static void pass_frames(const char *bytes, size_t length, size_t step, struct buf *out)
{
    AUTO(matcher_drop) const struct matcher *matcher = matcher_of("token", "");
    AUTO(frames_free) struct frames frames = {0};
    frames_use(&frames, matcher);
    for (size_t at = 0; at < length; at += step)
        frames_redact(&frames, bytes + at, step < length - at ? step : length - at, out);
}

static void whole_frames_keep_their_form_however_they_are_split(void **state UNUSED)
{
#define FRAMES(word)                                                                               \
    "\x81\x00"                                                                                     \
    "\x81\x02to"                                                                                   \
    "\x82\x7e\x00\x05" word "\x82\x7f\0\0\0\0\0\0\0\x01t"
    static const char sent[] = FRAMES("token");
    for (size_t step = 1; step < sizeof sent; step++) {
        AUTO(buf_free) struct buf out = {0};
        pass_frames(sent, sizeof sent - 1, step, &out);
        assert_int_equal(out.length, sizeof sent - 1);
        assert_memory_equal(out.data, FRAMES("[reda"), out.length);
    }
}

static void a_secret_is_found_across_fragments_and_a_ping(void **state UNUSED)
{
    static const char sent[] = "\x01\x02to"
                               "\x89\x01t"
                               "\x00\x04ken "
                               "\x80\x01t";
    static const char want[] = "\x89\x01t"
                               "\x01\x06[reda "
                               "\x80\x01t";
    AUTO(buf_free) struct buf out = {0};
    pass_frames(sent, sizeof sent - 1, sizeof sent, &out);
    assert_int_equal(out.length, sizeof want - 1);
    assert_memory_equal(out.data, want, out.length);
}

static void a_new_matcher_goes_on_in_the_middle_of_a_secret(void **state UNUSED)
{
    AUTO(redactor_free) struct redactor redactor = {.matcher = matcher_of("token", "")};
    AUTO(matcher_drop) const struct matcher *next = matcher_of("newer", "token");
    assert_int_equal(redactor_feed(&redactor, "tok", 3).length, 0);
    redactor_use(&redactor, next);
    assert_string_equal(redactor_finish(&redactor, "en newer", 8).bytes, "[redacted] [redacted]");
}

static void inflating_comes_in_pieces_and_knows_its_end(void **state UNUSED)
{
    static const unsigned char zeros[4096];
    unsigned char packed[128];
    uLongf size = sizeof packed;
    assert_int_equal(compress(packed, &size, zeros, sizeof zeros), Z_OK);

    struct inflater *inflater = inflater_new("Deflate");
    char piece[64];
    size_t length, total = 0;
    for (size_t at = 0; at < 2 * size; at++) {
        inflater_feed(inflater, (char *)packed + at % size, 1);
        for (; inflater_is_busy(inflater); total += length)
            assert_int_equal(inflater_read(inflater, piece, sizeof piece, &length, NULL), 0);
        assert_int_equal(inflater_is_whole(inflater), (at + 1) % size == 0);
    }
    assert_int_equal(total, 2 * sizeof zeros);
    inflater_feed(inflater, "plain", 5);
    assert_int_equal(inflater_read(inflater, piece, sizeof piece, &length, NULL), -1);
    inflater_free(inflater);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_frames_keep_their_form_however_they_are_split),
        cmocka_unit_test(a_secret_is_found_across_fragments_and_a_ping),
        cmocka_unit_test(a_new_matcher_goes_on_in_the_middle_of_a_secret),
        cmocka_unit_test(inflating_comes_in_pieces_and_knows_its_end),
    };
    return run_table(range_cases, test_range) + cmocka_run_group_tests(tests, NULL, NULL);
}
