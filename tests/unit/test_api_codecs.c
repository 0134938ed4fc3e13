#include "tests/support/test.h"

#include <string.h>

#include "proto/api/error.h"
#include "proto/api/listing.h"
#include "proto/api/sandbox.h"

#define KEY "\"runtime\":\"r\",\"session\":\"s\",\"handle\":\"codegen/default\""
#define HANDLE(text) "{\"runtime\":\"r\",\"session\":\"s\",\"handle\":\"" text "\"}"
#define SESSION(text) "{\"runtime\":\"r\",\"handle\":\"a/b\",\"session\":\"" text "\"}"
#define X16 "xxxxxxxxxxxxxxxx"
#define X256 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16 X16

static json_t *parse(const char *text)
{
    json_t *json = json_parse(text, strlen(text), NULL);
    assert_non_null(json);
    return json;
}

/* Takes `json`. */
static void assert_json(json_t *json, const char *want)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, json);
    json_decref(json);
    assert_string_equal(buf_text(&text), want);
}

static const struct acquire_case {
    const char *name;
    const char *body;
    const char *refusal; /* Or NULL. */
    int64_t wait_ms;
} acquire_cases[] = {
    {"the least", "{" KEY "}", .wait_ms = 120000},
    {"nulls", "{" KEY ",\"namespace\":null,\"mount\":null,\"overrides\":null}", .wait_ms = 120000},
    {"no waiting", "{" KEY ",\"wait\":false,\"timeoutSeconds\":5}", .wait_ms = 0},
    {"a fraction of a second", "{" KEY ",\"timeoutSeconds\":0.25}", .wait_ms = 250},
    {"the longest wait", "{" KEY ",\"timeoutSeconds\":3600}", .wait_ms = 3600000},
    {"the longest session", SESSION(X256), .wait_ms = 120000},
    {"any session", SESSION("../\\n\xc3\xa9"), .wait_ms = 120000},
    {"any instance", HANDLE("a/Build #2"), .wait_ms = 120000},
    {"not an object", "[]", .refusal = "expected a JSON object"},
    {"no runtime", "{\"session\":\"s\"}", .refusal = "\"runtime\" is required"},
    {"a slip", "{" KEY ",\"timeout\":1}", .refusal = "did you mean \"timeoutSeconds\"?"},
    {"a class", "{" KEY ",\"class\":\"c\"}", .refusal = "unknown field \"class\"; expected one"},
    {"a mistyped switch", "{" KEY ",\"wait\":0}", .refusal = "\"wait\" must be true or false"},
    {"a mistyped number", "{" KEY ",\"timeoutSeconds\":\"1\"}", .refusal = "must be a number"},
    {"a negative wait", "{" KEY ",\"timeoutSeconds\":-1}", .refusal = "from 0 to 3600"},
    {"a huge wait", "{" KEY ",\"timeoutSeconds\":1e308}", .refusal = "from 0 to 3600"},
    {"an empty session", SESSION(""), .refusal = "from 1 to 256"},
    {"a long session", SESSION(X256 "x"), .refusal = "257 bytes"},
    {"a bad namespace", "{" KEY ",\"namespace\":\"a.b\"}", .refusal = "not a DNS name"},
    {"no instance", HANDLE("codegen"), .refusal = "SANDBOX/INSTANCE"},
    {"an empty instance", HANDLE("codegen/"), .refusal = "SANDBOX/INSTANCE"},
    {"an empty sandbox", HANDLE("/default"), .refusal = "SANDBOX/INSTANCE"},
    {"three parts", HANDLE("a/b/c"), .refusal = "SANDBOX/INSTANCE"},
    {"dots", HANDLE("a/.."), .refusal = "SANDBOX/INSTANCE"},
    {"a mount with no role", "{" KEY ",\"mount\":{}}", .refusal = "mount: \"role\" is required"},
    {"a bad override", "{" KEY ",\"overrides\":{\"dir\":7}}", .refusal = "dir"},
};

static void test_acquire_request(void **state)
{
    const struct acquire_case *row = *state;
    AUTO(json_drop) json_t *json = parse(row->body);
    AUTO(acquire_request_free) struct acquire_request request = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};

    int result = acquire_request_decode(json, &request, &err);
    if (row->refusal != NULL) {
        assert_int_equal(result, -1);
        assert_string_equal(err.reason, BERTH_REASON_BAD_REQUEST);
        assert_contains(err.message, row->refusal);
    } else {
        assert_int_equal(result, 0);
        assert_null(request.key.namespace);
        assert_int_equal(request.wait_ms, row->wait_ms);
    }
}

static void test_only_an_acquire_takes_more_than_a_key(UNUSED void **state)
{
    AUTO(json_drop) json_t *json = parse("{" KEY ",\"wait\":true}");
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    assert_int_equal(sandbox_key_decode(json, &key, NULL), -1);
}

static const struct wire_case {
    const char *name;
    const char *text;
} grant_cases[] =
    {
        {"queued",
         "{\"claim\":\"c\",\"phase\":\"Queued\",\"position\":3,\"idleTimeoutSeconds\":1.5}"},
        {"bound",
         "{\"claim\":\"c\",\"uid\":\"u\",\"phase\":\"Bound\",\"addresses\":[{\"name\":\"mcp\","
         "\"address\":\"unix:/a\"}],\"channel\":\"unix:/b\",\"idleTimeoutSeconds\":1800,"
         "\"previousWork\":\"w\"}"},
},
  report_cases[] = {
      {"empty", "{\"claim\":\"c\",\"syncedTo\":null}"},
      {"skipped",
       "{\"claim\":\"c\",\"syncedTo\":\"d\",\"skipped\":[\"p: why\"],\"skippedCount\":9}"},
};

static void test_grant_keeps_its_spelling(void **state)
{
    const struct wire_case *row = *state;
    AUTO(json_drop) json_t *json = parse(row->text);
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    assert_int_equal(claim_grant_decode(json, &grant, NULL), 0);
    assert_json(claim_grant_encode(&grant), row->text);
}

static void test_report_keeps_its_spelling(void **state)
{
    const struct wire_case *row = *state;
    AUTO(json_drop) json_t *json = parse(row->text);
    AUTO(sync_report_free) struct sync_report report = {0};
    assert_int_equal(sync_report_decode(json, &report, NULL), 0);
    assert_json(sync_report_encode(&report), row->text);
}

static void test_a_catalog_is_listed(UNUSED void **state)
{
    struct registry_handler handler = {"tools", "web", true, .allowlist = {(char *[]){"Bash"}, 1}};
    const struct registry_sandbox shell = {
        "shell",           "codegen", .eager = true, .max_instances = 2, .handlers = &handler,
        .handler_count = 1};
    const struct registry_sandbox broken = {"broken", "absent", .session_workspace = true};
    const struct sandbox_class class = {0};
    struct catalog_entry entries[] = {
        {&shell, &class, .revision = "r1"},
        {&broken, .problem = {BERTH_REASON_CLASS_NOT_FOUND, "no such class"}},
    };
    const struct catalog catalog = {.entries = entries, .count = COUNT(entries)};

    AUTO(json_drop) json_t *json = sandbox_listing_encode(&catalog);
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(sandbox_listing_decode(json, &listing, &err), 0);

    const struct listed_sandbox *first = sandbox_listing_find(&listing, NULL, &err);
    assert_string_equal(first->revision, "r1");
    assert_true(first->built_in && first->eager && first->handlers[0].sse);
    assert_int_equal(first->max_instances, 2);
    assert_string_equal(first->handlers[0].port, "web");
    assert_true(strlist_has(&first->handlers[0].allowlist, "Bash"));

    const struct listed_sandbox *second = sandbox_listing_find(&listing, "broken", &err);
    assert_true(second->session_workspace && !second->built_in);
    assert_string_equal(second->problem, "no such class");

    assert_null(sandbox_listing_find(&listing, "shel", &err));
    assert_contains(err.message, "did you mean \"shell\"?");
}

static const struct status_case {
    const char *reason;
    int status;
} status_cases[] = {
    {"BadRequest", 400},        {"Unauthenticated", 401},
    {"TooLarge", 413},          {"Forbidden", 403},
    {"SandboxesDisabled", 403}, {"MountNotGranted", 403},
    {"UnknownRuntime", 404},    {"UnknownSandbox", 404},
    {"UnknownClaim", 404},      {"MountConflict", 409},
    {"MaxPerSession", 429},     {"MaxInstances", 429},
    {"ClaimFailed", 502},       {"Overloaded", 503},
    {"SyncFailed", 500},        {"ConnectionsNotGranted", 403},
};

static void test_error_crosses_the_wire(void **state)
{
    const struct status_case *row = *state;
    AUTO(berth_error_clear) struct berth_error sent = {0};
    AUTO(berth_error_clear) struct berth_error got = {0};
    berth_fail(&sent, row->reason, "100%% \xff");
    AUTO(json_drop) json_t *json = api_error_encode(&sent);
    AUTO(buf_free) struct buf body = {0};
    json_write(&body, json);

    assert_int_equal(api_error_status(row->reason), row->status);
    assert_int_equal(api_answer_decode(row->status, body.data, body.length, NULL, &got), -1);
    assert_string_equal(got.reason, row->reason);
    assert_string_equal(got.message, "100% \xef\xbf\xbd");
}

static void test_a_proxys_error_gets_the_usual_reason(UNUSED void **state)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(api_answer_decode(503, "<html>", 6, NULL, &err), -1);
    assert_string_equal(err.reason, BERTH_REASON_OVERLOADED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_an_acquire_takes_more_than_a_key),
        cmocka_unit_test(test_a_catalog_is_listed),
        cmocka_unit_test(test_a_proxys_error_gets_the_usual_reason),
    };
    return run_table(acquire_cases, test_acquire_request) +
           run_table(grant_cases, test_grant_keeps_its_spelling) +
           run_table(report_cases, test_report_keeps_its_spelling) +
           run_table(status_cases, test_error_crosses_the_wire) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
