#include "tests/support/test.h"

#include <ctype.h>
#include <string.h>

#include "proto/base64.h"
#include "proto/redact/redactor.h"
#include "proto/redact/scrubber.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define JWT "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2lnbmVk"
#define TOKEN "4f9a1c7e2b8d3f6a0c5e9b1d7a3f8c2e"

enum {
    ROUNDS = 1500
};

static const struct scrub_case {
    const char *name, *value, *text, *want;
} scrub_cases[] = {
    {"plain, twice", "secret", "a secret, secretsecret", "a [redacted], [redacted]"},
    {"another case", "SeCrEt", "sEcReT", "[redacted]"},
    {"another case, past ASCII", "café-Łódź-яд", "CAFÉ-łÓDŹ-ЯД cafè-Łódź-яд",
     "[redacted] cafè-Łódź-яд"},
    {"half a character first", "\x9csecret", "\xd0\x9csecret \x9csecret",
     "\xd0\x9c[redacted] [redacted]"},
    {"half a character last", "secret\xd0", "secret\xd0\xaf secret\xd0",
     "[redacted]\xd0\xaf [redacted]"},
    {"without its quotes", "\"a\\/b=cd\"", "is a/b=cd", "is [redacted]"},
    {"too short", "short", "short", "short"},
    {"other escapes stay", "secret", "%41&amp;\\n secre%74", "%41&amp;\\n [redacted]"},
    {"named entities", "a<b>c/d=", "a&lt;b&GT;c&sol;d&equals;.", "[redacted]."},
    {"an entity with no semicolon", "secret", "&#115ecret", "[redacted]"},
    {"a form's space", "two words", "q=two+words", "q=[redacted]"},
    {"a surrogate pair", "key\xf0\x9f\x98\x80", "key\\ud83d\\uDE00!", "[redacted]!"},
    {"Markdown's escapes", "a_b*c_d", "a\\_b\\*c\\_d", "[redacted]"},
    {"decoded by the page", "s%3Aab.cd", "s:ab.cd", "[redacted]"},
    {"its own escapes, escaped in part", "%41%42cdef", "%2541%42cdef", "[redacted]"},
    {"after a stray percent sign", "41abcd", "100%41abcd", "100%[redacted]"},
    {"a JWT's parts", JWT, "c2lnbmVk eyJzdWIiOiJhIn0", "[redacted] [redacted]"},
    {"a JWT within", "{\"t\":\"Bearer " JWT "\"}", "(c2lnbmVk)", "([redacted])"},
    {"a token within", "{\"access\":\"" TOKEN "\"}", "is " TOKEN, "is [redacted]"},
    {"cut short", TOKEN, "4f9a1c7e2b8d3f6a0c5e...", "[redacted]..."},
    {"words within stay", "{\"a\":\"internationalisation\"}", "internationalisation",
     "internationalisation"},
    {"broken escapes", "secret", "% %4 &# &#x; &#0; \\u12 \\ud83d \\",
     "% %4 &# &#x; &#0; \\u12 \\ud83d \\"},
};

static char *scrub(const char *value, const char *text)
{
    AUTO(scrubber_free) struct scrubber scrubber = {0};
    assert_int_equal(scrubber_add(&scrubber, value, NULL), 0);
    return scrubber_apply(&scrubber, text);
}

static void test_scrubbing(void **state)
{
    const struct scrub_case *row = *state;
    AUTO(mem_free) char *got = scrub(row->value, row->text);
    assert_string_equal(got, row->want);
}

/* One in sixteen is too long for the matcher. */
static char *random_value(struct rng *rng)
{
    struct buf value = {0};
    size_t length = SCRUBBER_SHORTEST + rng_below(rng, rng_below(rng, 16) == 0 ? 900 : 40);
    while (value.length < length) {
        uint32_t point = ' ' + rng_below(rng, '~' - ' ' + 1);
        if (strchr("%&\\", (int)point) == NULL)
            text_add_char(&value, rng_below(rng, 20) == 0 ? point << rng_below(rng, 9) : point);
    }
    return buf_take(&value);
}

static void add_escaped(struct buf *out, unsigned char c, struct rng *rng)
{
    uint32_t way = c > '~' ? 0 : rng_below(rng, 5);
    if (way == 0)
        buf_printf(out, "%%%02X", c);
    else if (way == 1)
        buf_printf(out, "&#%d;", c);
    else if (way == 2)
        buf_printf(out, "&#x%x;", c);
    else
        buf_printf(out, way == 3 ? "\\u%04x" : "\\x%02x", c);
}

/* Escapes a share of the bytes, each in a way of its own, and changes the case of some. As in any
 * encoder, what would begin an escape is always escaped. */
static void escape_at_random(struct buf *text, struct rng *rng)
{
    AUTO(mem_free) char *plain = buf_take(text);
    uint32_t share = rng_below(rng, 5);
    for (const char *c = plain; *c != '\0'; c++) {
        int cased = rng_below(rng, 3) == 0 ? toupper((unsigned char)*c) : (unsigned char)*c;
        if (strchr("%&\\", *c) != NULL || rng_below(rng, 4) < share)
            add_escaped(text, (unsigned char)cased, rng);
        else
            buf_add_char(text, (char)cased);
    }
}

static void test_any_mixture_of_escapes_is_hidden_whole(void **state UNUSED)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        struct rng rng = {seed};
        AUTO(mem_free) char *value = random_value(&rng);
        AUTO(buf_free) struct buf spelled = {0};
        buf_add_text(&spelled, value);
        for (uint32_t layers = rng_below(&rng, strlen(value) > 50 ? 2 : SCRUBBER_DEPTH + 1);
             layers > 0; layers--)
            escape_at_random(&spelled, &rng);

        AUTO(mem_free) char *text = mem_format("%%7e\n%s\n&amp;", spelled.data);
        AUTO(mem_free) char *got = scrub(value, text);
        assert_string_equal(got, "%7e\n" REDACTOR_MARK "\n&amp;");
    }
}

static void test_base64_keeps_only_the_digits_of_other_bytes(void **state UNUSED)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        struct rng rng = {seed};
        AUTO(mem_free) char *value = random_value(&rng);
        int before = (int)rng_below(&rng, 6), after = (int)rng_below(&rng, 6);
        AUTO(mem_free)
        char *data = mem_format("%.*s%s%.*s", before, "\1\2\3\4\5", value, after, "\1\2\3\4\5");
        AUTO(buf_free) struct buf text = {0};
        (seed % 2 == 0 ? base64_encode : base64url_encode)(&text, data, strlen(data));
        if (seed % 3 == 0)
            escape_at_random(&text, &rng);

        AUTO(mem_free) char *got = scrub(value, text.data);
        assert_contains(got, REDACTOR_MARK);
        size_t others = (size_t)(8 * before + 5) / 6 + (size_t)(8 * after + 5) / 6 + strlen("==");
        size_t widest = seed % 3 == 0 ? strlen("&#x7a;") : 1;
        assert_in_range(strlen(got) - strlen(REDACTOR_MARK), 0, others * widest);
    }
}

static void test_a_replaced_value_stays_hidden(void **state UNUSED)
{
    AUTO(scrubber_free) struct scrubber scrubber = {0};
    scrubber_add(&scrubber, "earlier", NULL);
    AUTO(mem_free) char *first = scrubber_apply(&scrubber, "earlier latest");
    scrubber_add(&scrubber, "latest", NULL);
    AUTO(mem_free) char *second = scrubber_apply(&scrubber, "earlier latest");
    assert_string_equal(first, "[redacted] latest");
    assert_string_equal(second, "[redacted] [redacted]");
}

static void test_past_its_limit_it_refuses_new_values_only(void **state UNUSED)
{
    AUTO(scrubber_free) struct scrubber scrubber = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    scrubber_add(&scrubber, "earlier", NULL);
    scrubber.memory += SCRUBBER_MEMORY_LIMIT;
    assert_int_equal(scrubber_add(&scrubber, "earlier", &err), 0);
    assert_int_equal(scrubber_add(&scrubber, "latest", &err), -1);
    assert_string_equal(err.reason, BERTH_REASON_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_mixture_of_escapes_is_hidden_whole),
        cmocka_unit_test(test_base64_keeps_only_the_digits_of_other_bytes),
        cmocka_unit_test(test_a_replaced_value_stays_hidden),
        cmocka_unit_test(test_past_its_limit_it_refuses_new_values_only),
    };
    return run_table(scrub_cases, test_scrubbing) + cmocka_run_group_tests(tests, NULL, NULL);
}
