/* Redacting any part of a text keeps that part's lines, and changes nothing if there is no secret.
 */
#include <assert.h>
#include <string.h>

#include "proto/codegen/redact.h"
#include "tests/fuzz/fuzz.h"

static size_t count_lines(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == '\n';
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const char *text = (const char *)data;
    size_t from = data[0] % size;
    size_t to = size - data[size - 1] % (size - from);
    AUTO(buf_free) struct buf out = {0};
    redact_add(&out, text, size, from, to);
    assert(count_lines(out.data, out.length) == count_lines(text + from, to - from));

    struct secret secret;
    if (redact_find(text, size, 0, &secret))
        assert(secret.start < secret.end && secret.end <= size);
    else
        assert(out.length == to - from && memcmp(out.data, text + from, out.length) == 0);
    return 0;
}
