/* Random histories of the control plane, held to its invariants.
 *
 * BERTH_SIM_HISTORIES says how many to run. BERTH_SIM_SEED replays one, and prints it. */
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/simulation/world.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HISTORIES 150
#else
#define HISTORIES 2000
#endif

static uint64_t run(uint64_t seed, bool verbose, struct tally *tally)
{
    uint64_t digest;
    AUTO(mem_free) char *violation = history_run(seed, verbose, tally, &digest);
    if (violation != NULL)
        fail_msg("%s; replay it with BERTH_SIM_SEED=%" PRIu64, violation, seed);
    return digest;
}

static void test_random_histories_keep_the_invariants(void **state UNUSED)
{
    const char *wanted = getenv("BERTH_SIM_HISTORIES");
    uint64_t count = wanted != NULL ? strtoull(wanted, NULL, 10) : HISTORIES;
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= count; seed++)
        run(seed, false, &tally);

    print_message(
        "%" PRIu64 " histories: %lu bound, %lu queued, %lu past a limit, %lu replaced, "
        "%lu reaped, %lu released, %lu crashes, %lu files, %lu failed syncs, %lu adopted\n",
        count, tally.bound, tally.queued, tally.refused, tally.replaced, tally.reaped,
        tally.released, tally.crashes, tally.files, tally.sync_failures, tally.adopted);
    const unsigned long reached[] = {
        tally.bound,    tally.queued,  tally.refused, tally.replaced,      tally.reaped,
        tally.released, tally.crashes, tally.files,   tally.sync_failures, tally.adopted};
    for (size_t i = 0; i < COUNT(reached); i++)
        assert_true(reached[i] >= count / 4);
}

static void test_a_seed_replays_exactly(void **state UNUSED)
{
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= 10; seed++) {
        uint64_t digest = run(seed, false, &tally);
        assert_true(run(seed, false, &tally) == digest);
        assert_true(run(seed + 1, false, &tally) != digest);
    }
}

static void test_one_history(void **state UNUSED)
{
    const char *seed = getenv("BERTH_SIM_SEED");
    run(seed != NULL ? strtoull(seed, NULL, 10) : 0, true, &(struct tally){0});
}

int main(void)
{
    const struct CMUnitTest replay[] = {cmocka_unit_test(test_one_history)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_histories_keep_the_invariants),
        cmocka_unit_test(test_a_seed_replays_exactly),
    };
    if (getenv("BERTH_SIM_SEED") != NULL)
        return cmocka_run_group_tests(replay, NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
