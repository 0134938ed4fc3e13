/* Any text is refused or evaluated, as an expression and as the string that functions parse; and
 * knowing the variables beforehand changes no result. */
#include <assert.h>
#include <string.h>

#include "proto/cel/cel.h"
#include "tests/fuzz/fuzz.h"

static json_t *evaluate(const char *text, size_t length, const char *const *variables,
                        const json_t *bindings)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cel_free)
    struct cel_program *program =
        cel_compile(text, length, &(struct cel_environment){.variables = variables}, &err);
    json_t *value = program != NULL
                        ? cel_evaluate(program, (struct cel_input){.bindings = bindings}, &err)
                        : NULL;
    assert((value == NULL) == (err.reason != NULL));
    return value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const variables[] = {"s", "m", NULL};
    static const char *const readers[] = {
        "'aaaaaaaaaaaaaaaaaaaaaaaa \u00e9'.matches(s)",
        "[url(s).getQuery(), url(s).getEscapedPath(), url(s).getHostname()]",
        "timestamp(string(timestamp(s))).getHours(s)",
        "string(duration(s))",
        "s.format([1, 2.5, m, b'\\xff'])",
    };
    const char *text = (const char *)data;
    AUTO(json_drop)
    json_t *bindings =
        json_pack("{s:o, s:{s:[i,f,n]}}", "s", json_bytes(text, size), "m", "a", 1, 2.5);
    AUTO(json_drop) json_t *strict = evaluate(text, size, variables, bindings);
    AUTO(json_drop) json_t *loose = evaluate(text, size, NULL, bindings);
    assert(strict == NULL || loose == NULL || json_equal(strict, loose));
    for (size_t i = 0; i < COUNT(readers); i++)
        json_decref(evaluate(readers[i], strlen(readers[i]), variables, bindings));
    return 0;
}
