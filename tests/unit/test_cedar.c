#include <string.h>

#include "proto/cedar/cedar.h"
#include "tests/support/test.h"

#define ANY "(principal, action, resource)"
#define WHEN "permit" ANY " when {\n"

/* JSON, with single quotes for double. */
static const char request_text[] =
    "{'principal': {'type': 'User', 'id': 'ann'}, 'action': {'type': 'Action', 'id': 'read'},"
    " 'resource': {'type': 'File', 'id': 'a'},"
    " 'context': {'n': 2.0, 'r': {'s': 'x'}, 'who': {'__entity': {'type': 'User', 'id': 'ann'}}},"
    " 'entities': ["
    "  {'uid': {'type': 'User', 'id': 'ann'}, 'attrs': {'age': 30}, 'tags': {'team': 'red'},"
    "   'parents': [{'type': 'Group', 'id': 'staff'}]},"
    "  {'uid': {'type': 'Group', 'id': 'staff'}, 'parents': [{'type': 'Group', 'id': 'all'}]}]}";

static json_t *sample_request(void)
{
    AUTO(mem_free) char *text = mem_strdup(request_text);
    for (char *quote = text; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    return json_parse(text, strlen(text), NULL);
}

/* "allow", "deny", "skipped: FAULT" or "refused: MESSAGE". The caller frees it. */
static char *outcome_of(const char *text, const struct cedar_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cedar_free) struct cedar_policies *policies = cedar_compile(text, strlen(text), &err);
    AUTO(cedar_answer_free) struct cedar_answer answer = {0};
    if (policies == NULL || cedar_authorize(policies, request, &answer, &err) < 0)
        return mem_format("refused: %s", err.message);
    if (!answer.allow && answer.fault.reason != NULL)
        return mem_format("skipped: %s", answer.fault.message);
    return mem_strdup(answer.allow ? "allow" : "deny");
}

static void check(const char *text, const char *want)
{
    AUTO(json_drop) json_t *json = sample_request();
    struct cedar_request request = cedar_request_of(json);
    AUTO(mem_free) char *outcome = outcome_of(text, &request);
    assert_contains(outcome, want);
}

static const struct row {
    const char *text, *want;
} conditions[] = {
    {"1 + 2 * 3 - -4 == 11 && context.n == 2", "allow"},
    {"principal in Group::\"all\" && !(resource in principal)", "allow"},
    {"principal is User in [Group::\"x\", Group::\"staff\"]", "allow"},
    {"principal is File in 1", "deny"},
    {"context has r.s && !(context has r.t.u) && context.who.age == 30", "allow"},
    {"principal.getTag(\"team\") == \"red\" && !resource.hasTag(\"team\")", "allow"},
    {"\"a*bab\" like \"a\\**ab\" && !(\"ab\" like \"ab*b\")", "allow"},
    {"\"\\u{e9}\\x41\" == \"\xc3\xa9\101\" && \"a\\0b\" != \"a\\0c\"", "allow"},
    {"[1, [2, 3], 1] == [[3, context.n], 1] && {a: 1, b: 2} == {\"b\": 2, a: 1}", "allow"},
    {"[1, 2].containsAll([2]) && ![1].containsAny([]) && [].isEmpty()", "allow"},
    {"if 1 == \"1\" then context.absent else true || context.absent", "allow"},
    {"ip(\"10.1.0.0/16\").isInRange(ip(\"10.0.0.0/8\")) && ip(\"::1\").isLoopback()", "allow"},
    {"ip(\"::ffff:a00:1\").isInRange(ip(\"10.0.0.0/8\"))", "deny"},
    {"decimal(\"-0.5\").lessThan(decimal(\"0.0001\"))", "allow"},
    {"datetime(\"1970-01-01T00:00:00+0100\").toTime().toHours() == 23", "allow"},
    {"datetime(\"2024-02-28\").offset(duration(\"1d24h\")) == datetime(\"2024-03-01\")", "allow"},

    {"9223372036854775807 + 1 > 0", "skipped: line 2, column 21: the result does not fit"},
    {"context.r.t", "skipped: line 2, column 11: the record has no attribute \"t\""},
    {"resource.owner", "skipped: line 2, column 10: File::\"a\" has no attribute \"owner\""},
    {"1", "skipped: line 2, column 1: `when` takes a boolean, not a long"},
    {"if 1 then true else true", "skipped: line 2, column 4: `if` takes a boolean"},
    {"datetime(\"2023-02-29\") == 1",
     "skipped: line 2, column 1: \"2023-02-29\" is not a datetime"},

    {"\"\xc3\xa9\" = 1", "refused: line 2, column 5: expected \"}\", but found \"=\"; compare"},
    {"[].contain(1)", "refused: line 2, column 4: there is no method \"contain\"; did you mean"},
    {"body.url", "refused: line 2, column 1: there is no variable \"body\""},
    {"\"a\\.\"", "refused: line 2, column 3: this is not an escape"},
    {"\"open", "refused: line 2, column 1: this string has no closing quote"},
    {"{a: 1, \"a\": 2}", "refused: line 2, column 8: the record has \"a\" twice"},
    {"9223372036854775808", "refused: line 2, column 1: this number does not fit"},
};

static void test_condition(void **state)
{
    const struct row *row = *state;
    AUTO(mem_free) char *text = mem_format(WHEN "%s };", row->text);
    check(text, row->want);
}

static const struct row sets[] = {
    {"// nothing", "deny"},
    {"permit" ANY "; forbid(principal is User, action, resource);", "deny"},
    {"permit" ANY "; forbid" ANY " when { context.absent };", "allow"},
    {"permit" ANY " when { true } unless { false } when { false };", "deny"},
    {"@a @b(\"c\") permit(principal, action in [Action::\"read\"], resource,);", "allow"},
    {"@a @a permit" ANY ";", "line 1, column 4: the policy has @a twice"},
    {"permit(principal == ?principal, action, resource);", "templates are not supported"},
    {"permit(principal, action == File::\"a\", resource);", "column 29: expected an action"},
    {"permit(principal in [A::\"a\"], action, resource);", "column 21: expected one entity"},
    {"permit" ANY, "column 36: expected \"when\", \"unless\" or \";\", but found the end"},
};

static void test_set(void **state)
{
    const struct row *row = *state;
    check(row->text, row->want);
}

static void check_repeated(const char *before, const char *after, size_t times, const char *want)
{
    AUTO(buf_free) struct buf text = {0};
    buf_add_text(&text, WHEN);
    for (size_t i = 0; i < times; i++)
        buf_add_text(&text, before);
    buf_add_text(&text, "context");
    for (size_t i = 0; i < times; i++)
        buf_add_text(&text, after);
    buf_add_text(&text, " != 1 };");
    check(text.data, want);
}

static void test_nesting_is_limited_and_length_is_not(UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"(", ")"}, {"[", "]"}, {"{a: ", "}"}, {"[].contains(", ")"}, {"if true then ", " else 1"},
    };
    for (size_t i = 0; i < COUNT(pairs); i++) {
        bool is_if = pairs[i][0][0] == 'i';
        check_repeated(pairs[i][0], pairs[i][1], 100, is_if ? "not a record" : "allow");
        check_repeated(pairs[i][0], pairs[i][1], 101, "nesting is past the limit of 100");
    }
    check_repeated("true && ", "", 50000, "allow");
    check_repeated("true && ", "", 200000, "past the limit of 1048576 bytes");
}

static void test_a_costly_decision_fails_whole(UNUSED void **state)
{
    AUTO(json_drop) json_t *json = sample_request();
    AUTO(mem_free) char *big = memset(mem_zalloc(1 << 20), 'a', (1 << 20) - 1);
    json_set_text(json_object_get(json, "context"), "big", big);
    AUTO(buf_free) struct buf text = {0};
    buf_add_text(&text, "permit" ANY ";");
    for (int i = 0; i < 200; i++)
        buf_add_text(&text, "forbid" ANY " when { context.big like \"*b\" };");

    struct cedar_request request = cedar_request_of(json);
    AUTO(mem_free) char *outcome = outcome_of(text.data, &request);
    assert_string_equal(outcome, "refused: the decision is past the limit of 2000000 steps");
}

static void test_a_plain_context_names_no_entity(UNUSED void **state)
{
    AUTO(json_drop) json_t *json = sample_request();
    struct cedar_request request = cedar_request_of(json);
    request.plain_context = true;
    AUTO(mem_free) char *outcome = outcome_of(WHEN "context.who == principal };", &request);
    assert_string_equal(outcome, "deny");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nesting_is_limited_and_length_is_not),
        cmocka_unit_test(test_a_costly_decision_fails_whole),
        cmocka_unit_test(test_a_plain_context_names_no_entity),
    };
    return run_table(conditions, test_condition) + run_table(sets, test_set) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
