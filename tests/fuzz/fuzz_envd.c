/* What E2B answers is read, or refused with a reason. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>

#include "actors/launcher/providers/e2b/reply.h"

static bool is_read(const char *bytes, size_t size)
{
    struct provider_result result = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    bool read = envd_read_run(bytes, size, &result, &err) == 0;
    assert(read == (err.reason == NULL) && result.output.length <= size);
    buf_free(&result.output);
    return read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    assert(is_read(bytes, size) || !is_read(bytes, size / 2));

    AUTO(mem_free) char *refusal = mem_strndup(bytes, size);
    int64_t cap_s = e2b_read_cap(refusal);
    assert(cap_s >= 0 && cap_s % 3600 == 0);
    return 0;
}
