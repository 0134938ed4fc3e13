#include "tests/support/test.h"

#include <string.h>

#include "proto/browser/address.h"
#include "proto/browser/state.h"
#include "proto/browser/tools.h"

/* JSON, with ' for ". */
static char *quoted(const char *text)
{
    char *copy = mem_strdup(text);
    for (char *c = copy; (c = strchr(c, '\'')) != NULL;)
        *c = '"';
    return copy;
}

static json_t *parsed(const char *text)
{
    AUTO(mem_free) char *json = quoted(text);
    return json_parse(json, strlen(json), NULL);
}

static void assert_json(const json_t *got, const char *want)
{
    AUTO(buf_free) struct buf text = {0};
    AUTO(mem_free) char *json = quoted(want);
    json_write(&text, got);
    assert_string_equal(buf_text(&text), json);
}

static const struct address_case {
    const char *url;
    int port;
} address_cases[] = {
    {"about:blank", 0},
    {"https://docs.example", 443},
    {"https://docs.example:443/A b\\c?d=@e#f", 443},
    {"http://xn--bcher-kva.example?x", 80},
    {"https://192.0.2.1:8443/", 8443},
    {"https://[2001:db8::1]:1/", 1},
    {"", -1},
    {"docs.example", -1},
    {"about:blank#x", -1},
    {"file:///etc/passwd", -1},
    {"view-source:https://docs.example/", -1},
    {"javascript:alert(1)", -1},
    {"data:text/html,x", -1},
    {"chrome://version", -1},
    {" https://docs.example/", -1},
    {"https:docs.example", -1},
    {"https:///docs.example", -1},
    {"https://DOCS.example/", -1},
    {"https://docs.example./", -1},
    {"https://docs.example@other.example/", -1},
    {"https://other.example\\@docs.example/", -1},
    {"https://other.example\\.docs.example/", -1},
    {"https://d%6fcs.example/", -1},
    {"https://do\tcs.example/", -1},
    {"https://docs.example/\n", -1},
    {"https://docs。example/", -1},
    {"https://docs.example:/", -1},
    {"https://docs.example:0443/", -1},
    {"https://docs.example:0/", -1},
    {"https://docs.example:65979/", -1},
    {"https://192.0.513/", -1},
    {"https://0xc0000201/", -1},
    {"https://192.0.2.01/", -1},
    {"https://[2001:db8:0::1]/", -1},
    {"https://[::ffff:192.0.2.1]/", -1},
};

static void test_address(void **state)
{
    const struct address_case *row = *state;
    assert_int_equal(browser_address_check(row->url, NULL), row->port);
}

static const struct pattern_case {
    const char *pattern, *url;
    bool fits;
} pattern_cases[] = {
    {"https://a.example/login*", "https://a.example/login?next=/a/b", true},
    {"https://a.example/login*", "https://a.example/?to=https://a.example/login", false},
    {"https://*.example/login", "https://id.example/login#top", true},
    {"https://a.example/login", "https://a.example/logins", false},
    {"https://a.example/#/login", "https://a.example/#/login", true},
    {"https://a.example/?a[0]=out", "https://a.example/?a[0]=out", true},
    {"https://a.example/?out", "https://a.example/sout", false},
};

static void test_pattern(void **state)
{
    const struct pattern_case *row = *state;
    assert_int_equal(browser_address_matches(row->pattern, row->url), row->fits);
}

static const struct call_case {
    const char *given, *tool, *forwarded, *refusal;
} call_cases[] = {
    {"{'ms':5.0}", BROWSER_TOOL("wait_ms"), .forwarded = "{'ms':5}"},
    {"{'url':null}", BROWSER_TOOL("open"), .forwarded = "{}"},
    {"{'text':'-5'}", BROWSER_TOOL("wait_for_text"), .forwarded = "{'text':'-5'}"},
    {"{'text':'--a b'}", BROWSER_TOOL("wait_for_text"), .forwarded = "{'text':'--a b'}"},
    {"{'script':'-x'}", BROWSER_TOOL("eval"), .forwarded = "{'script':'-x'}"},
    {"{'session':'other'}", BROWSER_TOOL("get_url"), .refusal = "\"session\" is refused"},
    {"{'path':'/tmp/x'}", BROWSER_TOOL("screenshot"), .refusal = "\"path\" is refused"},
    {"{'llms':'full'}", BROWSER_TOOL("read"), .refusal = "\"llms\" is refused"},
    {"{'url':'file:///'}", BROWSER_TOOL("read"), .refusal = "must begin with"},
    {"{'url':'file:///'}", BROWSER_TOOL("tab_new"), .refusal = "must begin with"},
    {"{'url':['https://a.example']}", BROWSER_TOOL("open"), .refusal = "must be a string"},
    {"{'selector':'--cdp','text':'1'}", BROWSER_TOOL("fill"), .refusal = "its options"},
    {"{'key':'--restore=x'}", BROWSER_TOOL("press"), .refusal = "its options"},
    {"{'selector':'a','values':['b','-p']}", BROWSER_TOOL("select"), .refusal = "its options"},
    {"{'selector':'a','values':[1]}", BROWSER_TOOL("select"), .refusal = "a list of"},
};

static void test_call(void **state)
{
    const struct call_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *given = parsed(row->given);
    AUTO(json_drop) json_t *got = browser_tool_arguments(browser_tool_find(row->tool), given, &err);
    if (row->refusal == NULL) {
        assert_json(got, row->forwarded);
    } else {
        assert_null(got);
        assert_contains(err.message, row->refusal);
    }
}

static const struct state_case {
    const char *text, *refusal;
} state_cases[] = {
    {"", "not JSON"},
    {"{'cookies':[{'value':SECRET", "not JSON"},
    {"[{'name':'a','value':'SECRET'}]", "an object with cookies"},
    {"{'cookies':'SECRET'}", "cookies must be a list"},
    {"{'cookies':[{'name':'a','value':'SECRET'}]}", "cookies[0]: a cookie needs"},
    {"{'cookies':[{'name':'a','value':'b','domain':'c','expires':'SECRET'}]}", "is a number"},
    {"{'cookies':[{'name':'a','value':'b','domain':'c','sameSite':'SECRET'}]}", "Strict, Lax"},
    {"{'origins':[{'origin':'file:///SECRET'}]}", "origins[0]: origin must be"},
    {"{'origins':[{'origin':'https://a','localStorage':[{'name':'SECRET','value':1}]}]}",
     "origins[0]: localStorage[0]: an entry needs"},
};

static json_t *state_of(const char *text, struct berth_error *err)
{
    AUTO(mem_free) char *json = quoted(text);
    return storage_state_parse(json, strlen(json), err);
}

static void test_bad_state(void **state)
{
    const struct state_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_null(state_of(row->text, &err));
    assert_contains(err.message, row->refusal);
    assert_null(strstr(err.message, "SECRET"));
}

static void test_a_state_is_completed_and_kept_up_to_date(void **state UNUSED)
{
    AUTO(json_drop)
    json_t *kept =
        state_of("\xef\xbb\xbf{'origins':[{'origin':'https://a','indexedDB':[]}]}\r\n", NULL);
    AUTO(json_drop)
    json_t *latest =
        parsed("{'cookies':[{'name':'a','value':'b','domain':'c','size':2},{'name':'odd'}],"
               "'origins':[{'origin':'https://other'},{'origin':'https://"
               "a','localStorage':[{'name':'d','value':'e'}]}]}");
    storage_state_update(kept, latest);
    assert_json(kept, "{'cookies':[{'name':'a','value':'b','domain':'c','path':'/','expires':-1.0,"
                      "'httpOnly':false,'secure':false}],'origins':[{'origin':'https://a',"
                      "'localStorage':[{'name':'d','value':'e'}],'sessionStorage':[]}]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_state_is_completed_and_kept_up_to_date)};
    return run_table(address_cases, test_address) + run_table(pattern_cases, test_pattern) +
           run_table(call_cases, test_call) + run_table(state_cases, test_bad_state) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
