#include "tests/support/test.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/http/websocket/frame.h"

#define BYTES(text) text, sizeof(text) - 1

enum {
    LIMIT = 8
};

static const struct read_case {
    const char *name;
    bool masked;
    const char *bytes;
    size_t length;
    const char *want; /* Each item as OPCODE:PAYLOAD, or !CODE. */
} read_cases[] = {
    {"a text message", false, BYTES("\x81\x05Hello"), "1:Hello "},
    {"a masked one", true, BYTES("\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58"), "1:Hello "},
    {"an empty one", false, BYTES("\x81\x00"), "1: "},
    {"a ping between fragments", false, BYTES("\x01\x03Hel\x89\x01p\x80\x02lo"), "9:p 1:Hello "},
    {"a character across fragments", false, BYTES("\x01\x01\xc3\x80\x01\xa9"), "1:é "},
    {"a long length", false, BYTES("\x82\x7e\x00\x02hi"), "2:hi "},
    {"half a frame", false, BYTES("\x81\x05Hel"), ""},
    {"a client's frame with no mask", true, BYTES("\x81\x01x"), "!1002"},
    {"a server's frame with one", false, BYTES("\x81\x80mask"), "!1002"},
    {"a reserved bit", false, BYTES("\xc1\x00"), "!1002"},
    {"an unknown opcode", false, BYTES("\x83\x00"), "!1002"},
    {"an unknown control frame", false, BYTES("\x8b\x00"), "!1002"},
    {"a split ping", false, BYTES("\x09\x00"), "!1002"},
    {"a long ping", false, BYTES("\x89\x7e\x00\x7e"), "!1002"},
    {"a stray continuation", false, BYTES("\x80\x00"), "!1002"},
    {"a message inside another", false, BYTES("\x01\x00\x81\x00"), "!1002"},
    {"text that is not UTF-8", false, BYTES("\x81\x01\xff"), "!1007"},
    {"fragments past the limit", false, BYTES("\x01\x05Hello\x80\x04"), "!1009"},
    {"the greatest length", false, BYTES("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"), "!1009"},
};

static void check_in_pieces(const struct read_case *row, size_t piece)
{
    AUTO(websocket_reader_free) struct websocket_reader reader = {row->masked, .limit = LIMIT};
    AUTO(buf_free) struct buf seen = {0};
    struct websocket_item item = {0};
    for (size_t at = 0; at < row->length && item.violation == 0;) {
        item = (struct websocket_item){0};
        size_t left = row->length - at;
        at += websocket_read(&reader, row->bytes + at, left < piece ? left : piece, &item);
        if (item.violation != 0)
            buf_printf(&seen, "!%d", item.violation);
        else if (item.opcode != WEBSOCKET_CONTINUATION)
            buf_printf(&seen, "%d:%s ", item.opcode, buf_text(&item.payload));
        buf_free(&item.payload);
    }
    assert_string_equal(buf_text(&seen), row->want);
}

static void test_read(void **state)
{
    const struct read_case *row = *state;
    for (size_t piece = 1; piece <= row->length; piece++)
        check_in_pieces(row, piece);
}

static const struct write_case {
    const char *name;
    size_t length, head_length;
} write_cases[] = {
    {"the longest short frame", 125, 6},
    {"the shortest with two bytes of length", 126, 8},
    {"the longest with two", 65535, 8},
    {"the shortest with eight", 65536, 14},
};

static void test_write(void **state)
{
    const struct write_case *row = *state;
    AUTO(mem_free) char *payload = memset(mem_zalloc(row->length), 'x', row->length);
    AUTO(buf_free) struct buf frame = {0};
    websocket_write(&frame, WEBSOCKET_BINARY, payload, row->length, (const uint8_t *)"mask");
    assert_int_equal(frame.length, row->head_length + row->length);

    struct websocket_reader reader = {.masked = true, .limit = row->length};
    struct websocket_item item = {0};
    assert_int_equal(websocket_read(&reader, frame.data, frame.length, &item), frame.length);
    assert_int_equal(item.payload.length, row->length);
    assert_memory_equal(item.payload.data, payload, row->length);
    buf_free(&item.payload);
}

int main(void)
{
    return run_table(read_cases, test_read) + run_table(write_cases, test_write);
}
