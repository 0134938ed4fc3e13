/* --secret, what a source's bytes give, and what a sandbox is told. */
#include <string.h>

#include "proto/api/refusals.h"
#include "proto/egress/environment.h"
#include "proto/resource/overrides.h"
#include "proto/resource/secret_flag.h"
#include "tests/support/test.h"

static const struct flag_case {
    const char *name, *text;
    const char *source; /* NULL if it is refused. */
    const char *want;   /* Its record, or a part of the refusal. */
} flags[] = {
    {"a variable", "a.test=env:T", "T", "{\"host\":\"a.test\",\"scheme\":\"bearer\"}"},
    {"a port and Basic", "a.test:8443=file:t,basic", "t",
     "{\"host\":\"a.test:8443\",\"scheme\":\"basic\"}"},
    {"every option", "a.test=env:T,basic=me,as=V", "T",
     "\"username\":\"me\",\"placeholderEnv\":\"V\""},
    {"options in the other order", "a.test=env:T,as=V,basic=me", "T",
     "\"username\":\"me\",\"placeholderEnv\":\"V\""},
    {"commas and equals in a command", "[::1]:1=command:cut -d, -f=2,as=V", "cut -d, -f=2",
     "[::1]:1"},
    {"a path that ends like an option", "a.test=file:t,basic,basic", "t,basic", "basic"},
    {"plain HTTP", "http://a.test=env:T", "T", "http://a.test"},
    {"no source", "a.test", NULL, "HOST=SOURCE"},
    {"an empty source", "a.test=file:", NULL, "say where the secret is"},
    {"no host", "=env:T", NULL, "is not a host"},
    {"an unknown option", "a.test=env:T,bearer", NULL, ",basic[=USER]"},
    {"a colon in the user", "a.test=env:T,basic=a:b", NULL, "colon"},
    {"a bad variable", "a.test=env:T,as=1", NULL, "as= takes"},
};

static void test_flag(void **state)
{
    const struct flag_case *row = *state;
    AUTO(connections_free) struct connections list = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(secret_flag_parse(row->text, &list, &err), row->source != NULL ? 0 : -1);
    if (row->source == NULL) {
        assert_contains(err.message, row->want);
        return;
    }
    AUTO(json_drop) json_t *record = secret_flag_encode(&list.items[0]);
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, record);
    assert_contains(buf_text(&text), row->want);
    assert_string_equal(list.items[0].source.name, row->source);
    assert_int_equal(secret_flag_parse(row->text, &list, &err), -1);
}

static void test_a_host_has_one_secret_however_it_is_spelt(void **state UNUSED)
{
    AUTO(connections_free) struct connections list = {0};
    assert_int_equal(secret_flag_parse("a.test=env:A", &list, NULL), 0);
    assert_int_equal(secret_flag_parse("*.a.test=env:B", &list, NULL), 0);
    assert_int_equal(secret_flag_parse("http://a.test=env:C", &list, NULL), 0);
    assert_int_equal(secret_flag_parse("https://A.test:443=env:D", &list, NULL), -1);
}

#define BYTES(literal) literal, sizeof(literal) - 1

static const struct bytes_case {
    const char *name, *bytes;
    size_t length;
    const char *want; /* NULL if it is refused. */
} sources[] = {
    {"a line", BYTES("a b\n"), "a b"},
    {"as Notepad saves it", BYTES("\xef\xbb\xbf t \r\n\r\n"), "t"},
    {"only white space", BYTES(" \n"), NULL},
    {"two lines", BYTES("a\nb"), NULL},
    {"UTF-16", BYTES("a\0b\0"), NULL},
};

static void test_bytes(void **state)
{
    const struct bytes_case *row = *state;
    AUTO(mem_free) char *secret = secret_from_bytes(row->bytes, row->length, NULL);
    if (row->want == NULL)
        assert_null(secret);
    else
        assert_string_equal(secret, row->want);
}

static void test_a_value_travels_but_is_neither_recorded_nor_compared(void **state UNUSED)
{
    AUTO(overrides_free) struct overrides given = {0};
    AUTO(overrides_free) struct overrides sent = {0};
    AUTO(overrides_free) struct overrides recorded = {0};
    assert_int_equal(secret_flag_parse("a.test=env:T,basic", &given.secrets, NULL), 0);
    given.secrets.items[0].credential.secret = mem_strdup("value");
    AUTO(json_drop) json_t *request = overrides_encode_with_secrets(&given);
    AUTO(json_drop) json_t *record = overrides_encode(&given);
    assert_int_equal(overrides_decode(request, &sent, NULL), 0);
    assert_int_equal(overrides_decode(record, &recorded, NULL), 0);

    assert_string_equal(sent.secrets.items[0].credential.secret, "value");
    assert_null(recorded.secrets.items[0].credential.secret);
    assert_true(overrides_equal(&sent, &recorded));
    sent.secrets.items[0].credential.scheme = EGRESS_BEARER;
    assert_false(overrides_equal(&sent, &recorded));
}

static void test_loopback_skips_the_proxy_unless_it_is_bound(void **state UNUSED)
{
    AUTO(connections_free) struct connections list = {0};
    AUTO(strlist_free) struct strlist before = {0};
    AUTO(strlist_free) struct strlist after = {0};
    secret_flag_parse("a.test=env:T", &list, NULL);
    environment_describe(&list, &before);
    secret_flag_parse("LocalHost:8443=env:T", &list, NULL);
    environment_describe(&list, &after);
    assert_true(strlist_has(&before, "NO_PROXY=localhost,127.0.0.1,::1"));
    assert_int_equal(after.count, 0);
}

static void test_refusals_are_printable_distinct_and_bounded(void **state UNUSED)
{
    AUTO(refusals_free) struct refusals refusals = {0};
    for (int i = 0; i < 2 * REFUSALS_LIMIT + 3; i++) {
        AUTO(mem_free) char *line = mem_format("\033%d", i / 2);
        refusals_add(&refusals, line);
    }
    assert_string_equal(refusals.lines.items[1], "\\x1b1");
    assert_int_equal(refusals.lines.count, REFUSALS_LIMIT);
    assert_int_equal(refusals.omitted, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_value_travels_but_is_neither_recorded_nor_compared),
        cmocka_unit_test(test_a_host_has_one_secret_however_it_is_spelt),
        cmocka_unit_test(test_loopback_skips_the_proxy_unless_it_is_bound),
        cmocka_unit_test(test_refusals_are_printable_distinct_and_bounded),
    };
    return run_table(flags, test_flag) + run_table(sources, test_bytes) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
