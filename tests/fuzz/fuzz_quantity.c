/* A quantity that parses is written as text that parses to the same value. */
#include <assert.h>

#include "proto/quantity.h"
#include "runtime/base/mem.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    int64_t units;
    if (!quantity_parse(text, &units))
        return 0;
    int64_t again;
    bool parsed = quantity_parse(quantity_format(units).text, &again);
    assert(units >= 0 && parsed && again == units);
    return 0;
}
