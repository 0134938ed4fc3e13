/* The base library: text, JSON limits, times and the map. */
#include "tests/support/test.h"

#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/map.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

#define REPLACED "\xef\xbf\xbd"

static const struct text_case {
    const char *name;
    const char *bytes, *valid, *printable;
} text_cases[] = {
    {"plain text", "na\xc3\xafve \xf0\x9f\x9a\xa2", "na\xc3\xafve \xf0\x9f\x9a\xa2",
     "na\xc3\xafve \xf0\x9f\x9a\xa2"},
    {"an escape sequence", "\033[2J\r\n", "\033[2J\r\n", "\\x1b[2J\\x0d\\x0a"},
    {"a C1 control", "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b"},
    {"an overlong form", "\xc0\xaf", REPLACED REPLACED, "\\xc0\\xaf"},
    {"a surrogate", "\xed\xa0\x80", REPLACED REPLACED REPLACED, "\\xed\\xa0\\x80"},
    {"a cut character", "a\xe2\x82", "a" REPLACED REPLACED, "a\\xe2\\x82"},
};

static void test_text(void **state)
{
    const struct text_case *row = *state;
    AUTO(buf_free) struct buf valid = {0};
    text_add_utf8(&valid, row->bytes, strlen(row->bytes));
    assert_string_equal(buf_text(&valid), row->valid);
    AUTO(mem_free) char *printable = text_printable(row->bytes, TEXT_ONE_LINE);
    assert_string_equal(printable, row->printable);
}

static bool parses_at_depth(size_t depth)
{
    AUTO(buf_free) struct buf text = {0};
    for (size_t i = 0; i < 2 * depth + 1; i++)
        buf_add_text(&text, i < depth ? "[" : i == depth ? "\"[\\\"[\"" : "]");
    AUTO(json_drop) json_t *value = json_parse(text.data, text.length, NULL);
    return value != NULL;
}

static void test_json_nests_up_to_the_limit(void **state UNUSED)
{
    assert_true(parses_at_depth(JSON_NESTING_LIMIT));
    assert_false(parses_at_depth(JSON_NESTING_LIMIT + 1));
}

static void test_json_is_written_as_jansson_writes_it(void **state UNUSED)
{
    static const char text[] =
        "{\"a\": [0, -1, 9223372036854775807, 0.1, 1e300, true, false, null, [], {}, [[1], {}]],"
        " \"\": \"\", \"q\\\"\": \"\\\\\", \"\\u00e9\": \"\\u00e9 \\u007f\","
        " \"n\": \"a\\n\\u0000/\","
        " \"o\": {\"p\": {\"q\": \"plain / ~\"}}}";
    AUTO(json_drop) json_t *value = json_parse_with_nul(text, strlen(text), NULL);
    assert_non_null(value);
    AUTO(mem_free) char *want = json_dumps(value, JSON_COMPACT);
    AUTO(buf_free) struct buf got = {0};
    json_write(&got, value);
    assert_string_equal(buf_text(&got), want);
}

static void test_texts_of_any_length_are_formatted(void **state UNUSED)
{
    char part[300] = "", want[sizeof part + 16];
    for (size_t length = 0; length < sizeof part - 1; part[length++] = 'x') {
        AUTO(mem_free) char *joined = mem_format("%s/%s.", "ab", part);
        snprintf(want, sizeof want, "ab/%s.", part);
        assert_string_equal(joined, want);
        AUTO(mem_free) char *mixed = mem_format("%s%%%d%s", part, 7, "c");
        snprintf(want, sizeof want, "%s%%7c", part);
        assert_string_equal(mixed, want);
    }
}

static void test_times_read_back(void **state UNUSED)
{
    int64_t ms = 0;
    assert_string_equal(timestamp_format(1700000000050).text, "2023-11-14T22:13:20.050Z");
    assert_string_equal(timestamp_format_seconds(1704164645999).text, "2024-01-02T03:04:05Z");
    assert_string_equal(timestamp_format(253402300800007).text, "10000-01-01T00:00:00.007Z");
    assert_true(timestamp_parse("2023-11-14T22:13:20.05999Z", &ms));
    assert_int_equal(ms, 1700000000059);
    assert_false(timestamp_parse("2023-11-14T22:13:20", &ms));
}

static void test_a_map_agrees_with_an_array(void **state UNUSED)
{
    AUTO(map_free) struct map map = {0};
    bool held[500] = {0};
    struct rng rng = {1};
    for (int round = 0; round < 20000; round++) {
        uint32_t n = rng_below(&rng, COUNT(held));
        AUTO(mem_free) char *key = mem_format("%0*u", (int)n % 40, n);
        assert_ptr_equal(map_get(&map, key), held[n] ? &held[n] : NULL);
        held[n] = rng_below(&rng, 2) == 0;
        if (held[n])
            map_put(&map, key, &held[n]);
        else
            map_remove(&map, key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_json_nests_up_to_the_limit),
        cmocka_unit_test(test_json_is_written_as_jansson_writes_it),
        cmocka_unit_test(test_texts_of_any_length_are_formatted),
        cmocka_unit_test(test_times_read_back),
        cmocka_unit_test(test_a_map_agrees_with_an_array),
    };
    return run_table(text_cases, test_text) + cmocka_run_group_tests(tests, NULL, NULL);
}
