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

static void test_times_read_back(void **state UNUSED)
{
    int64_t ms = 0;
    assert_string_equal(timestamp_format(1700000000050).text, "2023-11-14T22:13:20.050Z");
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
        cmocka_unit_test(test_times_read_back),
        cmocka_unit_test(test_a_map_agrees_with_an_array),
    };
    return run_table(text_cases, test_text) + cmocka_run_group_tests(tests, NULL, NULL);
}
