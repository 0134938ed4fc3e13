#include "tests/support/test.h"

#include <assert.h>
#include <string.h>

#include "proto/base64.h"
#include "proto/redact/spellings.h"
#include "tests/support/redaction.h"

#define SECRET "tok/en+\"?\?\?>>>~1"

static const struct matcher *matcher_for(const char *secret)
{
    AUTO(strlist_free) struct strlist patterns = {0};
    spellings_add(&patterns, secret);
    return matcher_new(&patterns, MATCHER_EXACT);
}

static const struct spelling_case {
    const char *name, *text, *want;
} spelling_cases[] = {
    {"plain", "Bearer " SECRET ".", "Bearer [redacted]."},
    {"twice in a row", SECRET SECRET " " SECRET, "[redacted] [redacted]"},
    {"percent-encoded", "?t=tok%2Fen%2B%22%3F%3F%3F%3E%3E%3E~1&", "?t=[redacted]&"},
    {"in JSON", "\"tok/en+\\\"?\?\?>>>~1\"", "\"[redacted]\""},
    {"in JSON with escaped slashes", "\"tok\\/en+\\\"?\?\?>>>~1\"", "\"[redacted]\""},
    {"percent-encoded in lower case", "tok%2fen%2b%22%3f%3f%3f%3e%3e%3e~1", "[redacted]"},
    {"percent-encoded as a path", "tok/en%2B%22%3F%3F%3F%3E%3E%3E~1", "[redacted]"},
    {"in Go's JSON", "tok/en+\\\"?\?\?\\u003e\\u003e\\u003e~1", "[redacted]"},
    {"in .NET's JSON", "tok/en\\u002B\\u0022?\?\?\\u003E\\u003E\\u003E~1", "[redacted]"},
    {"in HTML", "tok/en+&quot;?\?\?&gt;&gt;&gt;~1", "[redacted]"},
    {"in Go's HTML", "tok/en&#43;&#34;?\?\?&gt;&gt;&gt;~1", "[redacted]"},
    {"Base64", "dG9rL2VuKyI/Pz8+Pj5+MQ==", "[redacted]=="},
    {"Base64 for URLs", "dG9rL2VuKyI_Pz8-Pj5-MQ", "[redacted]"},
    {"Base64 in JSON", "dG9rL2VuKyI\\/Pz8+Pj5+MQ==", "[redacted]=="},
    {"in upper case", "TOK/EN+\"?\?\?>>>~1", "[redacted]"},
    {"all but its last byte", "tok/en+\"?\?\?>>>~", "tok/en+\"?\?\?>>>~"},
    {"nothing", "", ""},
};

static void test_spelling(void **state)
{
    const struct spelling_case *row = *state;
    AUTO(matcher_drop) const struct matcher *matcher = matcher_for(SECRET);
    AUTO(mem_free) char *got = redactor_text(matcher, row->text);
    assert_string_equal(got, row->want);
}

static void test_base64_is_found_at_any_alignment(void **state UNUSED)
{
    AUTO(matcher_drop) const struct matcher *matcher = matcher_for(SECRET);
    for (int before = 0; before < 6; before++) {
        for (int after = 0; after < 4; after++) {
            AUTO(mem_free)
            char *text = mem_format("%.*s%s%.*s", before, "user:", SECRET, after, "zzz");
            AUTO(buf_free) struct buf encoded = {0};
            AUTO(buf_free) struct buf decoded = {0};
            base64_encode(&encoded, text, strlen(text));
            assert_true(base64_decode(&decoded, encoded.data));
            assert_string_equal(decoded.data, text);

            AUTO(mem_free) char *got = redactor_text(matcher, encoded.data);
            assert_contains(got, REDACTOR_MARK);
            size_t hidden = encoded.length - (strlen(got) - strlen(REDACTOR_MARK));
            assert_true(6 * hidden >= 8 * strlen(SECRET) - 8);
        }
    }
}

static void test_a_whole_event_passes_at_once_and_uncopied(void **state UNUSED)
{
    static const char event[] = "data: tok/en\n\n";
    AUTO(redactor_free) struct redactor redactor = {.matcher = matcher_for(SECRET)};
    struct redacted got = redactor_feed(&redactor, event, strlen(event));
    assert_ptr_equal(got.bytes, event);
    assert_int_equal(got.length, strlen(event));
}

static void test_texts_do_not_run_into_each_other(void **state UNUSED)
{
    AUTO(redactor_free) struct redactor redactor = {.matcher = matcher_for("abcd")};
    assert_int_equal(redactor_finish(&redactor, "ab", 2).length, 2);
    assert_memory_equal(redactor_finish(&redactor, "cd", 2).bytes, "cd", 2);
    for (int i = 0; i < 2; i++)
        assert_int_equal(redactor_finish(&redactor, "abcd", 4).length, strlen(REDACTOR_MARK));
}

static void add_letters(struct buf *out, size_t count, uint32_t variety, struct rng *rng)
{
    for (size_t i = 0; i < count; i++)
        buf_add_char(out, "abAB\xff!cdefghijklmnop"[rng_below(rng, variety)]);
}

/* Few letters make patterns overlap; many let the matcher skip. */
static void test_random_streams_agree_with_the_oracle(void **state UNUSED)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct rng rng = {seed};
        uint32_t variety = 1 + rng_below(&rng, 20);
        uint32_t shortest = rng_below(&rng, 2) == 0 ? rng_below(&rng, 6) : rng_below(&rng, 40);
        AUTO(strlist_free) struct strlist patterns = {0};
        do {
            AUTO(buf_free) struct buf pattern = {0};
            add_letters(&pattern, shortest + rng_below(&rng, 6), variety, &rng);
            strlist_add(&patterns, buf_text(&pattern));
        } while (rng_below(&rng, 3) > 0);
        assert(patterns.items != NULL);
        AUTO(buf_free) struct buf text = {0};
        for (uint32_t count = rng_below(&rng, 8); count > 0; count--) {
            const char *pattern = patterns.items[rng_below(&rng, (uint32_t)patterns.count)];
            uint32_t length = (uint32_t)strlen(pattern);
            buf_add(&text, pattern, rng_below(&rng, 2) == 0 ? length : rng_below(&rng, length + 1));
            add_letters(&text, rng_below(&rng, 2) * rng_below(&rng, 80), variety, &rng);
        }
        if (!redaction_is_right(&patterns, buf_text(&text), text.length, &rng))
            fail_msg("seed %d", (int)seed);
    }
}

static void test_of_a_jwts_parts_only_the_signature_is_hidden(void **state UNUSED)
{
    AUTO(matcher_drop) const struct matcher *matcher = matcher_for("eyJhbGci.eyJzdWIi.c2lnbmVk");
    AUTO(mem_free) char *got = redactor_text(matcher, "eyJhbGci eyJzdWIi c2lnbmVk");
    assert_string_equal(got, "eyJhbGci eyJzdWIi [redacted]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_of_a_jwts_parts_only_the_signature_is_hidden),
        cmocka_unit_test(test_base64_is_found_at_any_alignment),
        cmocka_unit_test(test_a_whole_event_passes_at_once_and_uncopied),
        cmocka_unit_test(test_texts_do_not_run_into_each_other),
        cmocka_unit_test(test_random_streams_agree_with_the_oracle),
    };
    return run_table(spelling_cases, test_spelling) + cmocka_run_group_tests(tests, NULL, NULL);
}
