/* Server-sent events, queries and headers. */
#include <string.h>

#include "runtime/http/header.h"
#include "runtime/http/sse.h"
#include "runtime/http/url.h"
#include "tests/support/test.h"

static const struct sse_case {
    const char *name;
    const char *stream;
    const char *events;
} sse_cases[] = {
    {"a name lasts for one event", "event: a\ndata: 1\n\ndata: 2\n\n", "a=1|message=2|"},
    {"the last name wins", "event: a\nevent: b\ndata: 1\n\n", "b=1|"},
    {"lines of data are joined", "data: 1\ndata\ndata:  2\n\n", "message=1\n\n 2|"},
    {"every line ending", "data:1\r\n\r\ndata:2\r\rdata:3\n\n", "message=1|message=2|message=3|"},
    {"a byte order mark",
     "\xef\xbb\xbf"
     "data: 1\n\n",
     "message=1|"},
    {"comments and other fields", ":x\n\nid: 1\ndatum: 2\nevent: a\n\ndata: 3\n\n", "message=3|"},
    {"empty data", "data:\n\n", "message=|"},
    {"an unfinished event", "data: 1\n", ""},
    {"data at the limit", "data: 1234\ndata: 567\n\n", "message=1234\n567|"},
    {"data past the limit", "data: 1234\ndata: 5678\n\n", "TooLarge"},
};

static void test_sse(void **state)
{
    const struct sse_case *row = *state;
    AUTO(sse_parser_free) struct sse_parser parser = {.limit = 8};
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(buf_free) struct buf events = {0};
    const char *bytes = row->stream;
    size_t length = strlen(bytes);
    struct sse_event event;
    while (sse_parse(&parser, &bytes, &length, &event, &err) > 0)
        buf_printf(&events, "%s=%s|", event.name, event.data);
    assert_string_equal(err.reason != NULL ? err.reason : buf_text(&events), row->events);
}

static void test_a_line_without_end_is_refused(void **state UNUSED)
{
    AUTO(sse_parser_free) struct sse_parser parser = {.limit = 8};
    AUTO(mem_free) char *comment = mem_format(":%01000d", 0);
    const char *bytes = comment;
    size_t length = strlen(bytes);
    assert_int_equal(sse_parse(&parser, &bytes, &length, &(struct sse_event){0}, NULL), -1);
}

static void test_data_cannot_forge_an_event(void **state UNUSED)
{
    AUTO(buf_free) struct buf out = {0};
    const char *data = "a\r\n\nevent: b\r";
    sse_write(&out, "x\ndata: y", data, strlen(data));
    assert_string_equal(out.data, "event: x\ndata: a\ndata: \ndata: event: b\ndata: \n\n");
}

static const struct query_case {
    const char *name;
    const char *query;
    const char *value;
} query_cases[] = {
    {"among others", "keys=1&key=2&akey=3", "2"},
    {"escapes and plus signs", "k%65y=a+b%2B%c3%A9", "a b+\xc3\xa9"},
    {"without a value", "key&a=b", ""},
    {"absent", "a=key", "(absent)"},
    {"twice", "key=1&key=1", "BadRequest"},
    {"a short escape", "key=%4", "BadRequest"},
    {"a signed escape", "key=%+1", "BadRequest"},
    {"a NUL", "key=a%00b", "BadRequest"},
};

static void test_query(void **state)
{
    const struct query_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(mem_free) char *value = NULL;
    if (url_query_get(row->query, "key", &value, &err) < 0)
        assert_string_equal(err.reason, row->value);
    else
        assert_string_equal(value != NULL ? value : "(absent)", row->value);
}

static void test_tokens_are_found_whole_in_any_case(void **state UNUSED)
{
    const struct http_header headers[] = {
        {"accept", "text/html;q=1 , Application/JSON; q=0.5"},
        {"Accept", "text/event-stream"},
        {"Connection", "close, X-Private"},
        {0},
    };
    assert_true(http_header_has(headers, "Accept", "application/json"));
    assert_true(http_header_has(headers, "Accept", "text/event-stream"));
    assert_false(http_header_has(headers, "Accept", "text/htm"));
    assert_true(http_header_is_hop(headers, "x-private"));
    assert_true(http_header_is_hop(headers, "transfer-encoding"));
    assert_false(http_header_is_hop(headers, "Accept"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_line_without_end_is_refused),
        cmocka_unit_test(test_data_cannot_forge_an_event),
        cmocka_unit_test(test_tokens_are_found_whole_in_any_case),
    };
    return run_table(sse_cases, test_sse) + run_table(query_cases, test_query) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
