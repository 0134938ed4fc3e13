/* Whatever decodes, encodes to something that decodes to the same. */
#include <assert.h>
#include <string.h>

#include "proto/spawn/spawn.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(spawn_message_free) struct spawn_message first = {0};
    size_t used = spawn_decode((const char *)data, size, &first);
    assert(used <= size);
    if (used == 0 || first.type == SPAWN_STRAY)
        return 0;

    AUTO(buf_free) struct buf once = {0};
    spawn_encode(&once, &first);
    AUTO(spawn_message_free) struct spawn_message second = {0};
    used = spawn_decode(once.data, once.length, &second);
    assert(used == once.length);

    AUTO(buf_free) struct buf twice = {0};
    spawn_encode(&twice, &second);
    assert(twice.length == once.length && memcmp(twice.data, once.data, once.length) == 0);
    return 0;
}
