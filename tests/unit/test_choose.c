/* Which launcher a claim gets, and that what it cannot do is refused by name before any work. */
#include "actors/launcher/choose.h"

#include <string.h>

#include "proto/reasons.h"
#include "tests/support/test.h"

static int refuse(const struct sandbox_class *class UNUSED, struct conditions *notes UNUSED,
                  struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_CLASS_REFUSED, "it is not installed");
}

static const struct launcher usual = {"usual", .caps = LAUNCHER_CAP_HOST_PATHS};
static const struct launcher bare = {"bare", .runtime_class = "vm"};
static const struct launcher strong = {"strong", .check = refuse};
static const struct launcher *const launchers[] = {&usual, &bare, &strong, NULL};

static const struct choice_case {
    const char *name;
    struct sandbox_class class;
    struct overrides overrides;
    const char *want; /* Its name, or part of the refusal. */
} choices[] = {
    {"the first is the default", .want = "usual"},
    {"a class names one", {.launcher = "bare"}, .want = "bare"},
    {"or its runtime class does", {.runtime_class = "vm"}, .want = "bare"},
    {"a flag comes first", {.launcher = "bare"}, {.launcher = "usual"}, "usual"},
    {"one that is not built", {.launcher = "gone"}, .want = "service has: usual, bare, strong"},
    {"one that refuses has no fallback", {.launcher = "strong"}, .want = "it is not installed"},
    {"no paths", {.launcher = "bare"}, {.dir = "/a"}, "bare cannot show this machine's paths"},
    {"no cloning", .overrides = {.repo = "https://a.test/r"}, .want = "usual cannot clone a repo"},
};

static void test_choice(void **state)
{
    const struct choice_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(conditions_free) struct conditions notes = {0};
    const struct launcher *chosen =
        launcher_choose(launchers, &row->class, &row->overrides, &notes, &err);
    if (chosen != NULL)
        assert_string_equal(chosen->name, row->want);
    else
        assert_contains(err.message, row->want);
    assert_int_equal(chosen != NULL, strchr(row->want, ' ') == NULL);
}

int main(void)
{
    return run_table(choices, test_choice);
}
