/* The first line holds patterns, between spaces; the rest is the text. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "tests/support/redaction.h"

enum {
    LONGEST_LINE = 200
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    const char *text = memchr(bytes, '\n', size < LONGEST_LINE ? size : LONGEST_LINE);
    if (text == NULL)
        return 0;

    size_t line_length = (size_t)(text - bytes);
    AUTO(mem_free) char *line = mem_strndup(bytes, line_length);
    AUTO(strlist_free) struct strlist patterns = {0};
    for (char *rest = line; rest != NULL;)
        strlist_add(&patterns, strsep(&rest, " "));
    bool right = redaction_is_right(&patterns, text, size - line_length, &(struct rng){size});
    assert(right);
    return 0;
}
