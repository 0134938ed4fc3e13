/* WebSocket frames: no message passes the limit, and each can be written and read again. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "runtime/http/websocket/frame.h"

enum {
    LIMIT = 300
};

static void check_again(const struct websocket_item *item)
{
    AUTO(buf_free) struct buf frame = {0};
    websocket_write(&frame, item->opcode, buf_text(&item->payload), item->payload.length, NULL);
    struct websocket_reader reader = {.limit = LIMIT};
    struct websocket_item again = {0};
    size_t used = websocket_read(&reader, frame.data, frame.length, &again);
    assert(used == frame.length && again.violation == 0 && again.opcode == item->opcode);
    assert(again.payload.length == item->payload.length);
    assert(memcmp(buf_text(&again.payload), buf_text(&item->payload), again.payload.length) == 0);
    buf_free(&again.payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(websocket_reader_free)
    struct websocket_reader reader = {.masked = size > 1 && data[1] >= 0x80, .limit = LIMIT};
    struct websocket_item item = {0};
    for (size_t at = 0; at < size && item.violation == 0;) {
        item = (struct websocket_item){0};
        at += websocket_read(&reader, (const char *)data + at, size - at, &item);
        if (item.violation == 0 && item.opcode != WEBSOCKET_CONTINUATION)
            check_again(&item);
        buf_free(&item.payload);
    }
    return 0;
}
