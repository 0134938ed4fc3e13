/* What Boxlite's WebSocket says of a command does not depend on how its bytes are split. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "actors/launcher/providers/boxlite/wire.h"

static bool exits(const char *bytes, size_t size, size_t step, struct provider_result *result)
{
    AUTO(attachment_free) struct attachment attachment = {.result = result};
    size_t at = 0;
    while (at < size && attachment_read(&attachment, bytes + at, step))
        at += step;
    assert(result->output.length <= size);
    return attachment.exited;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct provider_result at_once = {0};
    struct provider_result bytewise = {0};
    bool exited = exits((const char *)data, size, size, &at_once);
    assert(exited == exits((const char *)data, size, 1, &bytewise));
    assert(at_once.status == bytewise.status && at_once.output.length == bytewise.output.length);
    assert(memcmp(buf_text(&at_once.output), buf_text(&bytewise.output), at_once.output.length) ==
           0);
    buf_free(&at_once.output);
    buf_free(&bytewise.output);
    return 0;
}
