/* The first line is a value; the rest is the text. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/redact/redactor.h"
#include "proto/redact/scrubber.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *input = mem_strndup((const char *)data, size);
    char *text = input;
    const char *value = strsep(&text, "\n");
    AUTO(scrubber_free) struct scrubber scrubber = {0};
    if (text == NULL || scrubber_add(&scrubber, value, NULL) < 0)
        return 0;

    AUTO(mem_free) char *shown = scrubber_apply(&scrubber, text);
    bool mark_could_spell_it = strpbrk(value, "[]") != NULL || strstr(REDACTOR_MARK, value) != NULL;
    assert(strlen(value) < SCRUBBER_SHORTEST || mark_could_spell_it ||
           strstr(shown, value) == NULL);
    return 0;
}
