/* What berth makes of an API server's answers, in whatever order they come. */
#include <stdlib.h>
#include <string.h>

#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/lease.h"
#include "proto/kubeapi/ledger.h"
#include "proto/kubeapi/stored.h"
#include "proto/yaml/read.h"
#include "tests/support/test.h"

/* The ledger. A step is a letter, a version, and the uid of the object "x": a List that holds it,
 * an Empty list, a Watch event, a Deletion event, a Note, or a note that it is Gone. */

static const struct order_case {
    const char *name, *steps;
    const char *told; /* +UID for a new one, ~UID for a change, -UID for one that has gone. */
} order_cases[] = {
    {"a life", "E1a W2a W3a D4a", "+a~a-a"},
    {"a list that shows nothing new", "L1a L1a", "+a"},
    {"a list that lacks it", "L1a E2a", "+a-a"},
    {"a list with its successor", "L1a L2b", "+a-a+b"},
    {"a late event after one's own write", "L1a N3a W2a W3a", "+a~a"},
    {"a late answer after its deletion", "E1a W2a D3a N2a", "+a-a"},
    {"late events after one's own deletion", "L1a G0a W2a D3a", "+a-a"},
    {"a late deletion after one's own successor", "L1a G0a N3b D2a W3b", "+a-a+b"},
    {"a list from before one's own creation", "E1a N3a E2a", "+a"},
    {"a list from before one's own deletion", "L1a G0a L2a", "+a-a"},
    {"the deletion of another of its name", "L1a G0b", "+a"},
    {"a cluster that was restored", "L9a L2a W3a", "+a~a~a"},
};

static void on_changed(void *told, const json_t *was, const json_t *now)
{
    const char *sign = was == NULL ? "+" : "~";
    buf_printf(told, "%s%s", now != NULL ? sign : "-", kube_meta(now != NULL ? now : was, "uid"));
}

static void test_order(void **state)
{
    const struct order_case *row = *state;
    AUTO(buf_free) struct buf told = {0};
    AUTO(ledger_free) struct ledger ledger = {.changed = on_changed, .user = &told};
    for (size_t at = 0; at < strlen(row->steps); at += strlen("W1a ")) {
        const char *step = row->steps + at;
        AUTO(json_drop)
        json_t *object = json_pack("{s:{s:s, s:s#, s:s#}}", "metadata", "name", "x",
                                   "resourceVersion", step + 1, 1, "uid", step + 2, 1);
        AUTO(json_drop) json_t *list = json_pack("[O*]", *step == 'L' ? object : NULL);
        if (*step == 'L' || *step == 'E')
            ledger_take_list(&ledger, list, kube_version(object));
        else if (*step == 'N')
            ledger_note(&ledger, object);
        else if (*step == 'G')
            ledger_note_gone(&ledger, NULL, "x", kube_meta(object, "uid"));
        else
            ledger_take_event(&ledger, object, *step == 'D');
    }
    assert_string_equal(buf_text(&told), row->told);
    assert_int_equal(ledger_get(&ledger, "", "x") == NULL, told.data[told.length - 2] == '-');
}

static void test_no_object_can_spoil_a_list(void **state UNUSED)
{
    AUTO(buf_free) struct buf text = {0};
    buf_add_text(&text, "[\"a\\u0000b\", \"\\\\u0000\", 100000000000000000000, ");
    for (size_t i = 0; i < 10000; i++)
        buf_add_char(&text, i < 5000 ? '[' : ']');
    buf_add_text(&text, ", 9223372036854775807]");

    AUTO(json_drop) json_t *list = kube_parse(text.data, text.length, NULL);
    assert_string_equal(json_string_value(json_array_get(list, 0)), "a\xef\xbf\xbd\x62");
    assert_string_equal(json_string_value(json_array_get(list, 1)), "\\u0000");
    assert_true(json_real_value(json_array_get(list, 2)) == 1e20);
    assert_true(json_integer_value(json_array_get(list, 4)) == INT64_MAX);
}

/* Objects that others wrote. */

static json_t *parse(const char *text)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(text);
    return json_incref(json_array_get(documents, 0));
}

#define NAMED(kind, more) "{kind: " kind ", metadata: {name: x, namespace: ns" more "}, "
#define DELETED ", deletionTimestamp: now"

static const struct stored_case {
    const char *name;
    enum kind kind;
    const char *text;
    const char *kept, *refusal; /* A part of its spec, or of the error; neither if it is gone. */
} stored_cases[] = {
    {"our defaults are added", KIND_RUNTIME, NAMED("AgentRuntime", "") "spec: {sandbox: {}}}",
     .kept = "\"maxPerSession\":4"},
    {"a field of a newer definition", KIND_RUNTIME, NAMED("AgentRuntime", "") "spec: {newer: 1}}",
     .refusal = "newer"},
    {"a policy that does not compile", KIND_POLICY, NAMED("ToolPolicy", "") "spec: {cedar: '('}}",
     .kept = "cedar"},
    {"a runtime that only finalizers keep", KIND_RUNTIME,
     .text = NAMED("AgentRuntime", DELETED) "spec: {}}"},
    {"a claim that our finalizer keeps", KIND_CLAIM,
     NAMED("SandboxClaim", DELETED ", finalizers: [" STORED_FINALIZER "]") "spec: {session: s}}",
     .kept = "session"},
    {"a claim that another's keeps", KIND_CLAIM,
     .text = NAMED("SandboxClaim", DELETED ", finalizers: [theirs]") "spec: {}}"},
    {"a claim's overrides", KIND_CLAIM, NAMED("SandboxClaim", "") "spec: {overrides: {from: /}}}",
     .kept = "{}"},
    {"a Secret that is not ours", KIND_TOKEN, NAMED("Secret", "") "data: {resource: e30=}}",
     .refusal = "newer version"},
};

static void test_stored(void **state)
{
    const struct stored_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *json = parse(row->text);
    AUTO(object_drop) const struct object *object = stored_decode(row->kind, json, NULL, &err);
    assert_int_equal(object != NULL, row->kept != NULL);
    assert_int_equal(err.reason != NULL, row->refusal != NULL);
    AUTO(buf_free) struct buf spec = {0};
    if (object != NULL) {
        json_write(&spec, object->spec);
        assert_contains(spec.data, row->kept);
    }
    if (row->refusal != NULL)
        assert_contains(err.message, row->refusal);
}

/* The election. */

enum {
    TERM_MS = 15000
};

/* Has `writer` write the Lease at that time, and both see it a little later. */
static void write_lease(struct candidate *writer, struct candidate *other, int64_t now_ms)
{
    AUTO(json_drop) json_t *lease = candidate_claim(writer, "berth", writer->identity, now_ms);
    candidate_observe(writer, lease, now_ms + 1);
    candidate_stored(writer, lease, now_ms);
    candidate_observe(other, lease, now_ms + 1);
}

static void test_a_leader_stops_before_another_may_start(void **state UNUSED)
{
    AUTO(candidate_free) struct candidate a = {"a", .duration_ms = TERM_MS};
    AUTO(candidate_free) struct candidate b = {"b", .duration_ms = 1000};
    assert_int_equal(candidate_due_ms(&a), 0);
    assert_int_equal(candidate_fence_ms(&a), 0);

    write_lease(&a, &b, 1000);
    assert_string_equal(candidate_leaders_address(&b), "a");
    assert_null(candidate_leaders_address(&a));
    assert_null(candidate_release(&b));
    assert_int_equal(candidate_due_ms(&a), 3500);
    assert_int_equal(candidate_fence_ms(&a), 11000);
    assert_int_equal(candidate_term_ms(&a), 16000);
    assert_int_equal(candidate_due_ms(&b), 16001); /* By the holder's duration, not its own. */

    write_lease(&b, &a, 16001);
    assert_int_equal(candidate_fence_ms(&a), 0);
    assert_int_equal(json_get_int(json_object_get(b.lease, "spec"), "leaseTransitions", 0), 1);
}

static void test_only_its_holder_hurries_to_replace_a_deleted_lease(void **state UNUSED)
{
    AUTO(candidate_free) struct candidate a = {"a", .duration_ms = TERM_MS};
    AUTO(candidate_free) struct candidate b = {"b", .duration_ms = TERM_MS};
    write_lease(&a, &b, 1000);
    candidate_observe(&a, NULL, 2000);
    candidate_observe(&b, NULL, 2000);
    assert_int_equal(candidate_due_ms(&a), 0);
    assert_int_equal(candidate_due_ms(&b), 2000 + TERM_MS);
}

static void test_a_released_lease_is_free_at_once(void **state UNUSED)
{
    AUTO(candidate_free) struct candidate a = {"a", .duration_ms = TERM_MS};
    AUTO(candidate_free) struct candidate b = {"b", .duration_ms = TERM_MS};
    write_lease(&a, &b, 1000);
    AUTO(json_drop) json_t *released = candidate_release(&a);
    candidate_observe(&b, released, 2000);
    assert_int_equal(candidate_due_ms(&b), 0);
    assert_null(candidate_leaders_address(&b));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_object_can_spoil_a_list),
        cmocka_unit_test(test_a_leader_stops_before_another_may_start),
        cmocka_unit_test(test_only_its_holder_hurries_to_replace_a_deleted_lease),
        cmocka_unit_test(test_a_released_lease_is_free_at_once),
    };
    return run_table(order_cases, test_order) + run_table(stored_cases, test_stored) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
