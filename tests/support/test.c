#include "tests/support/test.h"

#include <string.h>

int run_rows(const char *title, const void *rows, size_t count, size_t size,
             CMUnitTestFunction test)
{
    AUTO(mem_free) struct CMUnitTest *tests = mem_array(count, sizeof *tests);
    for (size_t i = 0; i < count; i++) {
        void *row = (char *)rows + i * size;
        tests[i] = (struct CMUnitTest){*(const char **)row, test, .initial_state = row};
    }
    return _cmocka_run_group_tests(title, tests, count, NULL, NULL);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text != NULL && strstr(text, part) != NULL)
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text != NULL ? text : "(null)", part);
    _fail(file, line);
}
