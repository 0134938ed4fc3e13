/* None of these names reaches a name server. */
#include "tests/support/test.h"

#include "actors/proxy/resolver.h"
#include "proto/egress/guard.h"

static struct resolved look_up(const char *name)
{
    struct resolved answer = {0};
    system_resolver.resolve(&system_resolver, name, &answer);
    return answer;
}

static void both_families_are_read(void **state UNUSED)
{
    const char *const addresses[] = {"127.1.2.3", "::1"};
    for (size_t i = 0; i < COUNT(addresses); i++) {
        struct resolved answer = look_up(addresses[i]);
        assert_int_equal(answer.count, 1);
        assert_string_equal(ip_format(&answer.addresses[0]).text, addresses[i]);
    }
}

static void localhost_leads_only_to_guarded_addresses(void **state UNUSED)
{
    struct resolved answer = look_up("localhost");
    assert_true(answer.count > 0);
    for (size_t i = 0; i < answer.count; i++)
        assert_int_equal(
            egress_guard_check(&(struct egress_guard){0}, "localhost", &answer.addresses[i], NULL),
            -1);
}

static void no_address_is_an_error(void **state UNUSED)
{
    struct resolved answer = look_up("");
    assert_int_equal(answer.count, 0);
    assert_string_equal(answer.err.reason, BERTH_REASON_UNREACHABLE);
    berth_error_clear(&answer.err);
}

static void one_family_does_not_crowd_out_the_other(void **state UNUSED)
{
    struct resolved answer = {0};
    for (uint8_t i = 0; i < 20; i++)
        resolved_add(&answer, &(struct ip){.bytes = {0xfd, i}});
    struct ip v4 = ip_from_v4((uint8_t[]){127, 0, 0, 1});
    resolved_add(&answer, &v4);
    assert_int_equal(answer.count, RESOLVED_FAMILY_LIMIT + 1);
    assert_true(ip_is_v4(&answer.addresses[RESOLVED_FAMILY_LIMIT]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_families_are_read),
        cmocka_unit_test(localhost_leads_only_to_guarded_addresses),
        cmocka_unit_test(no_address_is_an_error),
        cmocka_unit_test(one_family_does_not_crowd_out_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
