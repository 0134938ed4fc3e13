#include <string.h>

#include "proto/codegen/findings.h"
#include "tests/support/test.h"

#define CLIPPY                                                                                     \
    "{\"reason\":\"compiler-message\",\"message\":{\"message\":\"unneeded "                        \
    "return\",\"level\":\"warning\",\"code\":{\"code\":\"clippy::needless_return\"},\"spans\":[{"  \
    "\"file_name\":\"src/other.rs\",\"is_primary\":false},{\"file_name\":\"src/"                   \
    "lib.rs\",\"line_start\":2,\"column_start\":5,\"is_primary\":true}]}}\n"

static const struct findings_case {
    const char *name, *output, *want;
} findings_cases[] = {
    {"gcc",
     "/w/a.c: In function 'main':\n"
     "/w/a.c:3:9: warning: unused variable 'x' [-Wunused-variable]\n"
     "    3 |     int x;\n"
     "/w/a.h:1:1: note: declared here\n"
     "/wide/b.c:1:10: fatal error: no.h: No such file or directory\n"
     "make: *** [Makefile:2: all] Error 1\n",
     "a.c:3:9:-Wunused-variable: unused variable 'x'\n"
     "/wide/b.c:1:10:error: no.h: No such file or directory\n"},
    {"ruff", "m.py:1:8: F401 [*] `os` imported but unused\r\nFound 1 error.\r\n",
     "m.py:1:8:F401: `os` imported but unused\n"},
    {"golangci-lint",
     "main.go:6:2: ineffectual assignment to x (ineffassign)\n\tx := 1\n\t^\n"
     "main.go:9: line is too long (lll)\n2 issues:\n",
     "main.go:6:2:ineffassign: ineffectual assignment to x\nmain.go:9:0:lll: line is too long\n"},
    {"ESLint",
     "\n/w/a b.js\n"
     "   1:7  error    'x' is never used  no-unused-vars\n"
     "  12:1  warning  Unexpected call    no-console\n\n"
     "/w/c.js\n  1:1  error  Parsing error: Unexpected token\n\n3 problems\n",
     "a b.js:1:7:no-unused-vars: 'x' is never used\na b.js:12:1:no-console: Unexpected call\n"
     "c.js:1:1:error: Parsing error: Unexpected token\n"},
    {"clippy, once for each target", CLIPPY CLIPPY "{\"reason\":\"build-finished\"}\n",
     "src/lib.rs:2:5:clippy::needless_return: unneeded return\n"},
    {"nothing", "", ""},
    {"a time of day", "12:30:01 started\n12:30 done\n", ""},
};

static void test_findings(void **state)
{
    const struct findings_case *row = *state;
    AUTO(findings_free) struct findings findings = {.root = "/w"};
    findings_parse(&findings, row->output, strlen(row->output));
    AUTO(buf_free) struct buf text = {0};
    map_each(entry, &findings.lines)
        buf_printf(&text, "%s\n", entry->key);
    assert_string_equal(buf_text(&text), row->want);
}

int main(void)
{
    return run_table(findings_cases, test_findings);
}
