/* MCP's headers, and the check of a tool's arguments. */
#include <string.h>

#include "proto/mcp/codegen.h"
#include "proto/mcp/headers.h"
#include "proto/mcp/revision.h"
#include "tests/support/test.h"

#define NEW "2026-07-28"

static const struct header_case {
    const char *name;
    struct mcp_headers headers;
    const char *envelope, *tool;
    int want;
} header_cases[] = {
    {"all agree", {NEW, "tools/call", "Bash"}, NEW, "Bash", 0},
    {"no version", {NULL, "tools/call", "Bash"}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"another version", {"2025-11-25", "tools/call", "Bash"}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"no method", {NEW, NULL, "Bash"}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"another method", {NEW, "tools/list", "Bash"}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"no name", {NEW, "tools/call", NULL}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"another name", {NEW, "tools/call", "Read"}, NEW, "Bash", MCP_HEADER_MISMATCH},
    {"an encoded name", {NEW, "tools/call", "=?base64?QmFzaA==?="}, NEW, "Bash", 0},
    {"an encoded name is not literal",
     {NEW, "tools/call", "=?base64?QQ==?="},
     NEW,
     "=?base64?QQ==?=",
     MCP_HEADER_MISMATCH},
    {"no envelope", {NEW, "tools/call", "Bash"}, NULL, "Bash", JSONRPC_INVALID_PARAMS},
    {"a later revision", {"2030-01-01", NULL, NULL}, "2030-01-01", "Bash", MCP_UNSUPPORTED_VERSION},
    {"an older revision needs no headers", {NULL, NULL, NULL}, NULL, "Bash", 0},
    {"an unknown revision", {"1.0", NULL, NULL}, NULL, "Bash", MCP_UNSUPPORTED_VERSION},
};

static void test_headers(void **state)
{
    const struct header_case *row = *state;
    AUTO(json_drop)
    json_t *params = json_pack("{s:s, s:{s:s*, s:{}}}", "name", row->tool, "_meta",
                               MCP_META_VERSION, row->envelope, MCP_META_CAPABILITIES);
    struct jsonrpc_message message = {
        .kind = JSONRPC_REQUEST, .method = "tools/call", .params = params};
    AUTO(json_drop) json_t *refusal = mcp_headers_refusal(&row->headers, &message);
    assert_int_equal(jsonrpc_error_code(refusal), row->want);
}

static const struct encoding_case {
    const char *name, *want;
} encoding_cases[] = {
    {"run tests", "run tests"},
    {"é", "=?base64?w6k=?="},
    {" ab", "=?base64?IGFi?="},
    {"a\r\nb", "=?base64?YQ0KYg==?="},
};

static void test_encoding(void **state)
{
    const struct encoding_case *row = *state;
    AUTO(mem_free) char *encoded = mcp_header_encode(row->name);
    assert_string_equal(encoded, row->want);
}

static const struct origin_case {
    const char *name;
    bool local;
} origin_cases[] = {
    {"http://localhost", true},
    {"https://127.0.0.1:8443", true},
    {"http://[::1]:1", true},
    {"http://localhost.example", false},
    {"http://localhost:1@example.test", false},
    {"http://127.0.0.10", false},
    {"file://localhost", false},
    {"null", false},
};

static void test_origin(void **state)
{
    const struct origin_case *row = *state;
    assert_int_equal(mcp_origin_is_local(row->name), row->local);
}

static const struct argument_case {
    const char *name;
    enum codegen_tool tool;
    const char *arguments, *problem;
} argument_cases[] = {
    {"missing", CODEGEN_READ, "{}", "file_path is required"},
    {"null for a required one", CODEGEN_READ, "{\"file_path\":null}", "file_path is required"},
    {"null for an optional one", CODEGEN_READ, "{\"file_path\":\"a\",\"limit\":null}", NULL},
    {"unknown", CODEGEN_READ, "{\"file_path\":\"a\",\"workspace\":\"w\"}", NULL},
    {"a whole real", CODEGEN_READ, "{\"file_path\":\"a\",\"limit\":3.0}", NULL},
    {"a fraction", CODEGEN_READ, "{\"file_path\":\"a\",\"limit\":0.5}", "limit must be a whole"},
    {"huge", CODEGEN_READ, "{\"file_path\":\"a\",\"offset\":1e300}", "offset must be a whole"},
    {"negative", CODEGEN_RUN_LINT, "{\"timeout\":-1}", "timeout must be a number"},
    {"a number as text", CODEGEN_RUN_LINT, "{\"timeout\":\"5\"}", "timeout must be a number"},
    {"not a choice", CODEGEN_RUN_LINT, "{\"language\":\"ada\"}", "one of go, rust"},
};

static void test_arguments(void **state)
{
    const struct argument_case *row = *state;
    AUTO(json_drop) json_t *arguments = json_parse(row->arguments, strlen(row->arguments), NULL);
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(mcp_tool_check(&codegen_tools[row->tool], arguments, &err),
                     row->problem != NULL ? -1 : 0);
    if (row->problem != NULL)
        assert_contains(err.message, row->problem);
}

int main(void)
{
    return run_table(header_cases, test_headers) + run_table(encoding_cases, test_encoding) +
           run_table(origin_cases, test_origin) + run_table(argument_cases, test_arguments);
}
