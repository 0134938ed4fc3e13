/* The reader sees the same messages however the bytes are split, and only headers that are safe to
 * pass on. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "runtime/http/reader.h"

static void record_head(const struct http_head *head, struct buf *out)
{
    buf_printf(out, "<%s %s %d %lld>", head->method, head->target, head->status,
               (long long)head->body_length);
    for (const struct http_header *header = head->headers; header->name != NULL; header++) {
        bool valid = http_header_write(out, header->name, header->value);
        assert(valid);
    }
}

/* Records the messages that are whole. */
static void read_all(llhttp_type_t type, const char *bytes, size_t size, size_t step,
                     struct buf *out)
{
    AUTO(http_reader_free) struct http_reader reader;
    http_reader_init(&reader, type);
    size_t whole = 0;
    enum http_piece piece = HTTP_PIECE_NONE;
    while (size > 0 && piece != HTTP_PIECE_BROKEN) {
        size_t length = step < size ? step : size;
        size -= length;
        do {
            piece = http_reader_next(&reader, &bytes, &length, NULL);
            if (piece == HTTP_PIECE_HEAD)
                record_head(&reader.head, out);
            else if (piece == HTTP_PIECE_DATA)
                buf_add(out, reader.data, reader.data_length);
            else if (piece == HTTP_PIECE_END)
                whole = out->length;
        } while (piece != HTTP_PIECE_NONE && piece != HTTP_PIECE_BROKEN);
    }
    buf_truncate(out, whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (llhttp_type_t type = HTTP_REQUEST; type <= HTTP_RESPONSE; type++) {
        AUTO(buf_free) struct buf at_once = {0};
        AUTO(buf_free) struct buf bytewise = {0};
        read_all(type, (const char *)data, size, size, &at_once);
        read_all(type, (const char *)data, size, 1, &bytewise);
        assert(at_once.length == bytewise.length);
        assert(memcmp(buf_text(&at_once), buf_text(&bytewise), at_once.length) == 0);
    }
    return 0;
}
