#include <string.h>

#include "proto/mcp/upstream.h"
#include "tests/support/test.h"

#define RELAY "/v1/claims/c/ports/mcp"

static json_t *parse(const char *text)
{
    json_t *value = json_parse(text, strlen(text), NULL);
    assert_non_null(value);
    return value;
}

static const struct parse_case {
    const char *name;
    const char *value;
    const char *want; /* NULL if it is refused. */
} parse_cases[] = {
    {"a NUL", "\"a\\u0000b\"", "\"a\\ufffdb\""},
    {"half a pair", "\"\\ud83d\\ude00\\ud83d\"", "\"\\ud83d\\ude00\\ufffd\""},
    {"an escaped backslash", "[\"\\\\u0000\\\"\",\"\\udc00\"]", "[\"\\\\u0000\\\"\",\"\\ufffd\"]"},
    {"an integer past 64 bits",
     "[18446744073709551616,-9223372036854775808,\"99999999999999999999\"]",
     "[18446744073709551616.0,-9223372036854775808,\"99999999999999999999\"]"},
    {"a broken escape", "\"\\u00\"", NULL},
    {"an unended string", "\"\\", NULL},
};

static void test_parse(void **state)
{
    const struct parse_case *row = *state;
    AUTO(mem_free)
    char *text = mem_format("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"v\":%s}}", row->value);
    struct jsonrpc_message message;
    AUTO(json_drop) json_t *value = mcp_upstream_parse(text, strlen(text), &message, NULL);
    AUTO(json_drop) json_t *want = row->want != NULL ? parse(row->want) : NULL;
    assert_true(want == NULL
                    ? value == NULL
                    : value != NULL && json_equal(json_object_get(message.result, "v"), want));
}

static const struct endpoint_case {
    const char *name;
    const char *url, *prefix;
    const char *want; /* NULL if it is refused. */
} endpoint_cases[] = {
    {"a path", "/message?sessionId=a%20b", NULL, "/message?sessionId=a%20b"},
    {"a relative path", "./message?s=1", RELAY, "/message?s=1"},
    {"a bare name", "message", NULL, "/message"},
    {"only a query", "?s=1", NULL, "/sse?s=1"},
    {"the host is ignored", "http://elsewhere.example:81/m", NULL, "/m"},
    {"the relay's prefix is not doubled", RELAY "/m", RELAY, "/m"},
    {"dots", "/../../../sandboxes/release", RELAY, NULL},
    {"encoded dots", "/%2e%2e/x", RELAY, NULL},
    {"a line break", "/m\r\nHost: x", NULL, NULL},
    {"a space", "/m HTTP/1.1", NULL, NULL},
};

static void test_endpoint(void **state)
{
    const struct endpoint_case *row = *state;
    AUTO(mem_free) char *target = mcp_endpoint_target(row->url, row->prefix, NULL);
    if (row->want == NULL)
        assert_null(target);
    else
        assert_string_equal(target, row->want);
}

static const struct header_case {
    const char *name;
    const char *arguments;
    const char *want;
} header_cases[] = {
    {"text", "{\"a\":\"eu\"}", "Mcp-Param-A|eu"},
    {"a nested number", "{\"deep\":{\"b\":7}}", "Mcp-Param-B|7"},
    {"text that a header cannot hold", "{\"a\":\"x\\ny\"}", "Mcp-Param-A|=?base64?eAp5?="},
    {"null, and an argument without a header", "{\"a\":null,\"c\":1}", ""},
};

static void test_headers(void **state)
{
    const struct header_case *row = *state;
    AUTO(json_drop)
    json_t *tool = parse("{\"inputSchema\":{\"properties\":{\"a\":{\"x-mcp-header\":\"A\"},"
                         "\"deep\":{\"properties\":{\"b\":{\"x-mcp-header\":\"B\"}}},\"c\":{}}}}");
    AUTO(json_drop) json_t *arguments = parse(row->arguments);
    AUTO(strlist_free) struct strlist fields = {0};
    mcp_argument_headers(tool, arguments, &fields);
    AUTO(mem_free) char *got = strlist_join(&fields, "|");
    assert_string_equal(got, row->want);
}

static const struct page_case {
    const char *name;
    size_t tools, name_length; /* On each page. */
    size_t want_pages;         /* Before one is refused. */
} page_cases[] = {
    {"too many pages", 0, 1, MCP_PAGE_LIMIT - 1},
    {"too many tools", 500, 1, 2},
    {"too many bytes", 1, 1 << 20, 3},
};

static void test_endless_pages(void **state)
{
    const struct page_case *row = *state;
    AUTO(mem_free) char *name = mem_format("%*s", (int)row->name_length, "");
    AUTO(json_drop) json_t *page = parse("{\"tools\":[],\"nextCursor\":\"more\"}");
    for (size_t i = 0; i < row->tools; i++)
        json_array_append_new(json_object_get(page, "tools"), json_pack("{s:s}", "name", name));

    AUTO(mcp_tool_pages_free) struct mcp_tool_pages pages = {0};
    for (size_t i = 0; i < row->want_pages; i++)
        assert_int_equal(mcp_tool_pages_add(&pages, page, NULL), 0);
    assert_int_equal(mcp_tool_pages_add(&pages, page, NULL), -1);
}

static const struct result_case {
    const char *name;
    const char *result;
    const char *want; /* NULL if it is refused. */
} result_cases[] = {
    {"nothing", "{}", "{\"content\":[],\"isError\":false}"},
    {"what is not a result's is dropped",
     "{\"content\":[],\"isError\":true,\"structuredContent\":{},\"task\":1,\"_meta\":{\"a\":1}}",
     "{\"content\":[],\"structuredContent\":{},\"isError\":true}"},
    {"content that is no array", "{\"content\":\"x\"}", NULL},
    {"a request for input", "{\"resultType\":\"input_required\"}", NULL},
};

static void test_result(void **state)
{
    const struct result_case *row = *state;
    AUTO(json_drop) json_t *result = parse(row->result);
    AUTO(json_drop) json_t *adopted = mcp_tool_result_adopt(result, NULL);
    AUTO(json_drop) json_t *want = row->want != NULL ? parse(row->want) : NULL;
    assert_true(want == NULL ? adopted == NULL : json_equal(adopted, want));
}

int main(void)
{
    return run_table(parse_cases, test_parse) + run_table(endpoint_cases, test_endpoint) +
           run_table(header_cases, test_headers) + run_table(page_cases, test_endless_pages) +
           run_table(result_cases, test_result);
}
