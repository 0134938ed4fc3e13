/* Claims' names and stored form, and the roster that an agent keeps of them. */
#include "tests/support/test.h"

#include <string.h>

#include "actors/agent/roster.h"
#include "proto/names.h"
#include "proto/resource/claim.h"
#include "runtime/base/random.h"

/* Every field, as the store's first format holds it. */
static const char stored[] =
    "{\"apiVersion\":\"berth.dev/v1alpha1\",\"kind\":\"SandboxClaim\","
    "\"metadata\":{\"name\":\"c-1\",\"namespace\":\"ns\"},"
    "\"spec\":{\"runtimeRef\":{\"name\":\"r\"},\"session\":\"s \\\"\xc3\xa9\",\"handle\":\"box/1\","
    "\"class\":{\"name\":\"k\",\"kind\":\"ClusterSandboxClass\"},\"targetPath\":\"out/x\","
    "\"workspaceRef\":{\"name\":\"w\"},\"workspace\":\"session\",\"arrival\":1700000000000001,"
    "\"attempt\":1,\"replaces\":\"c-0\",\"overrides\":{\"launcher\":\"bwrap\",\"env\":[\"A=b=c\"],"
    "\"dir\":\"/p\",\"ro\":[\"/opt\"],\"writableGit\":true}},"
    "\"status\":{\"phase\":\"Bound\",\"reason\":\"R\",\"message\":\"m\","
    "\"since\":\"2023-11-14T22:13:20.001Z\",\"addresses\":[{\"name\":\"mcp\",\"address\":\"unix:/"
    "a\"}],"
    "\"directory\":\"d\",\"previousWork\":\"p\",\"revision\":\"v\","
    "\"lastUsedAt\":\"2023-11-14T22:13:20.020Z\",\"usedUntil\":\"2023-11-14T22:28:20.300Z\","
    "\"conditions\":[{\"type\":\"Synced\",\"status\":\"False\",\"reason\":\"X\",\"message\":\"y\","
    "\"lastTransitionTime\":\"2023-11-14T22:13:20Z\"}],\"observedGeneration\":1}}";

static void test_a_stored_claim_reads_back_whole(void **state UNUSED)
{
    AUTO(object_drop)
    const struct object *object = object_new(json_parse(stored, strlen(stored), NULL), NULL);
    AUTO(claim_record_free) struct claim_record record = {0};
    assert_int_equal(claim_decode(object, &record, NULL), 0);
    assert_int_equal(record.status.since_ms, 1700000000001);
    AUTO(json_drop) json_t *again = claim_encode(&record);
    assert_true(json_equal(again, object->json));
}

/* Directories and results on disk carry these names, so they may never change. */
static void test_a_name_is_fixed_by_its_parts(void **state UNUSED)
{
    struct claim_spec spec = {"default", "s", "codegen/default", .attempt = 1};
    AUTO(mem_free) char *name = claim_name("default", &spec);
    assert_string_equal(name, "codegen-866f88452b345631fcdd-1");

    AUTO(mem_free) char *one = claim_lineage("a", &(struct claim_spec){"bc", "d", .handle = "x/y"});
    AUTO(mem_free) char *two = claim_lineage("a", &(struct claim_spec){"b", "cd", .handle = "x/y"});
    assert_string_not_equal(one, two);
}

static void test_any_input_gives_a_dns_label(void **state UNUSED)
{
    struct rng rng = {1};
    for (int round = 0; round < 2000; round++) {
        char text[100] = {0};
        bool letters = rng_below(&rng, 2) == 0;
        for (size_t i = rng_below(&rng, sizeof text); i-- > 0;)
            text[i] = (char)(letters ? 'a' + rng_below(&rng, 26) : 1 + rng_below(&rng, 255));
        AUTO(mem_free)
        char *name = claim_name(text, &(struct claim_spec){text, text, text, .attempt = round});
        AUTO(mem_free) char *longer = mem_format("%s-sandbox", name);
        assert_true(name_is_dns_label(longer) && name[0] >= 'a');
    }
}

static void test_the_queue_keeps_arrival_order_and_exact_positions(void **state UNUSED)
{
    AUTO(roster_free) struct roster roster = {0};
    struct seat *third = roster_add(&roster, "s t", "box/3", SEAT_QUEUED, 30);
    struct seat *first = roster_add(&roster, "s t", "box/1", SEAT_QUEUED, 10);
    struct seat *second = roster_add(&roster, "s t", "boxes/2", SEAT_QUEUED, 20);
    roster_sort(&roster);
    assert_ptr_equal(roster_first_queued(&roster), first);
    assert_int_equal(roster_position(&roster, third), 3);
    assert_int_equal(roster_count(&roster, "s t", "box"), 2);
    assert_int_equal(roster_count(&roster, "s t", NULL), 3);

    roster_remove(&roster, second);
    assert_int_equal(roster_position(&roster, third), 2);
    roster_advance(&roster, first, SEAT_HOLDING);
    assert_int_equal(roster_position(&roster, third), 1);
    assert_int_equal(roster.holding, 1);
    roster_advance(&roster, first, SEAT_DONE);
    roster_advance(&roster, first, SEAT_HOLDING);
    assert_int_equal(roster.holding, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stored_claim_reads_back_whole),
        cmocka_unit_test(test_a_name_is_fixed_by_its_parts),
        cmocka_unit_test(test_any_input_gives_a_dns_label),
        cmocka_unit_test(test_the_queue_keeps_arrival_order_and_exact_positions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
