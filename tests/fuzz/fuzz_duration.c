/* A duration that parses is written as text that parses to the same value. */
#include <assert.h>

#include "proto/duration.h"
#include "runtime/base/mem.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    int64_t ms;
    if (!duration_parse(text, &ms))
        return 0;
    int64_t again;
    bool parsed = duration_parse(duration_format(ms).text, &again);
    assert(ms >= 0 && parsed && again == ms);
    return 0;
}
