#include "tests/support/test.h"

#include "proto/nearest.h"

static const struct hint_case {
    const char *written;
    const char *hint;
} hint_cases[] = {
    {"sesion", "did you mean \"session\"?"},
    {"rnu", "did you mean \"run\"?"},
    {"RUN", "did you mean \"run\"?"},
    {"runtme", "did you mean \"runtime\"?"},
    {"ses", "did you mean \"session\"?"},
    {"sessionIdentifier", "did you mean \"session\"?"},
    {"handle", "expected one of: run, runtime, session"},
    {"", "expected one of: run, runtime, session"},
};

static void test_hint(void **state)
{
    const struct hint_case *row = *state;
    const struct strlist names = {(char *[]){"run", "runtime", "session", NULL}, 3};
    AUTO(mem_free) char *hint = nearest_hint(row->written, &names);
    assert_string_equal(hint, row->hint);
}

int main(void)
{
    return run_table(hint_cases, test_hint);
}
