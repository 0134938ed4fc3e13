/* The first line is a path, and the rest are rules. */
#include <string.h>

#include "proto/codegen/ignore.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    AUTO(mem_free) char *path = mem_strndup(text, strcspn(text, "\n"));
    AUTO(ignore_free) struct ignore_rules rules = {0};
    ignore_add(&rules, text + strlen(path), 0);
    ignore_add_choices(&rules, path, 0);
    ignore_judge(&rules, path, size % 2 == 0);
    return 0;
}
