#include <fnmatch.h>

#include "proto/codegen/glob.h"
#include "runtime/base/buf.h"
#include "runtime/base/random.h"
#include "tests/support/test.h"

static const struct glob_case {
    const char *name, *pattern, *path;
    bool want;
} glob_cases[] = {
    {"a base name at any depth", "*.c", "a/b/x.c", true},
    {"a directory's name is no base name", "b", "a/b/x.c", false},
    {"a star stays in its directory", "a/*.c", "a/b/x.c", false},
    {"a slash anchors", "b/*.c", "a/b/x.c", false},
    {"two stars, no directory", "a/**/x.c", "a/x.c", true},
    {"two stars, several", "a/**/x.c", "a/b/c/x.c", true},
    {"two stars twice", "**/b/**/*.c", "b/a/b/c/x.c", true},
    {"two stars last", "a/**", "a/b/x.c", true},
    {"two stars last need something", "a/**", "a", false},
    {"two stars in a name", "a/**.c", "a/b/x.c", false},
    {"a hidden file", "*", ".env", true},
    {"one character of two bytes", "?.c", "é.c", true},
    {"a range of such", "[à-ÿ].c", "é.c", true},
    {"a negated set", "[!a-c]", "b", false},
    {"an escaped bracket", "\\[id].ts", "[id].ts", true},
    {"an open bracket", "a[", "a[", true},
    {"no braces", "*.{c,h}", "x.c", false},
    {"many stars", "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b",
     "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false},
};

static void test_glob(void **state)
{
    const struct glob_case *row = *state;
    assert_int_equal(glob_matches(row->pattern, row->path), row->want);
}

static void test_names_match_as_with_fnmatch(UNUSED void **state)
{
    static const char *const parts[] = {"a",    "b",     "-",    "*",    "?",  "[ab]",
                                        "[!a]", "[a-c]", "[]a]", "[a-]", "\\*"};
    struct rng rng = {1};
    for (int round = 0; round < 50000; round++) {
        AUTO(buf_free) struct buf pattern = {0};
        AUTO(buf_free) struct buf name = {0};
        for (uint32_t n = rng_below(&rng, 5) + 1; n > 0; n--)
            buf_add_text(&pattern, parts[rng_below(&rng, COUNT(parts))]);
        for (uint32_t n = rng_below(&rng, 5) + 1; n > 0; n--)
            buf_add_char(&name, "aabc-]*"[rng_below(&rng, 7)]);
        if (glob_matches(pattern.data, name.data) != (fnmatch(pattern.data, name.data, 0) == 0))
            fail_msg("%s against %s", pattern.data, name.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_names_match_as_with_fnmatch)};
    return run_table(glob_cases, test_glob) + cmocka_run_group_tests(tests, NULL, NULL);
}
