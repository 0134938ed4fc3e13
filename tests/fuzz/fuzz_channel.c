/* Whatever decodes encodes to the same bytes, and no part of a frame passes for a whole one. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/channel/channel.h"

static size_t check_frame(const char *bytes, size_t length, enum channel_sender sender)
{
    AUTO(channel_frame_free) struct channel_frame frame = {0};
    ssize_t decoded = channel_decode(bytes, length, sender, &frame, NULL);
    if (decoded <= 0)
        return 0;
    size_t used = (size_t)decoded;
    assert(used <= length);

    AUTO(channel_frame_free) struct channel_frame part = {0};
    assert(channel_decode(bytes, used - 1, sender, &part, NULL) == 0);

    if (frame.type != CHANNEL_REFUSED) { /* A long message is shortened. */
        AUTO(buf_free) struct buf again = {0};
        channel_encode(&again, &frame);
        assert(again.length == used && memcmp(again.data, bytes, used) == 0);
    }
    return used;
}

static void check_stream(const char *bytes, size_t length, enum channel_sender sender)
{
    for (size_t used; (used = check_frame(bytes, length, sender)) > 0; length -= used)
        bytes += used;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_stream((const char *)data, size, CHANNEL_FROM_CALLER);
    check_stream((const char *)data, size, CHANNEL_FROM_SANDBOX);
    return 0;
}
