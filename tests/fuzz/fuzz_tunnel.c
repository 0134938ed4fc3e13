/* Whatever decodes encodes to the same bytes. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/tunnel/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tunnel_frame frame;
    if (tunnel_decode((const char *)data, size, &frame, NULL) < 0)
        return 0;
    AUTO(buf_free) struct buf again = {0};
    tunnel_encode(&again, &frame);
    assert(again.length == size && memcmp(again.data, data, size) == 0);
    return 0;
}
