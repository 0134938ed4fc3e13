/* berth-bench's percentiles in fixed memory. */
#include "tests/support/test.h"

#include "bench/histogram.h"

static void assert_near(double found, double exact)
{
    assert_true(found >= exact * 0.999999 && found <= exact * 1.005001);
}

static void test_percentiles_are_within_half_a_percent(void **state UNUSED)
{
    struct histogram histogram = {0};
    for (int i = 10000; i > 0; i--)
        histogram_add(&histogram, i / 10.0);
    for (size_t thousandths = 1; thousandths <= 1000; thousandths++)
        assert_near(histogram_at(&histogram, thousandths), (double)thousandths);
}

static void test_one_slow_sample_shows_only_in_the_tail(void **state UNUSED)
{
    struct histogram histogram = {0};
    for (int i = 0; i < 99; i++)
        histogram_add(&histogram, 2);
    histogram_add(&histogram, 60000);
    assert_near(histogram_at(&histogram, 990), 2);
    assert_near(histogram_at(&histogram, 999), 60000);
}

static void test_samples_past_either_end_are_kept(void **state UNUSED)
{
    struct histogram histogram = {0};
    assert_true(histogram_at(&histogram, 500) == 0);
    histogram_add(&histogram, 0);
    histogram_add(&histogram, 1e12);
    assert_true(histogram_at(&histogram, 500) <= 0.001);
    assert_near(histogram_at(&histogram, 1000), 1e12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_percentiles_are_within_half_a_percent),
        cmocka_unit_test(test_one_slow_sample_shows_only_in_the_tail),
        cmocka_unit_test(test_samples_past_either_end_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
