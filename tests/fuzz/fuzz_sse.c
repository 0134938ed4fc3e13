/* Events do not depend on how the bytes are split, and read back as they were written. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "runtime/http/sse.h"

enum {
    LIMIT = 200
};

/* Writes each event that it reads. */
static void rewrite(const char *bytes, size_t size, size_t step, struct buf *out)
{
    AUTO(sse_parser_free) struct sse_parser parser = {.limit = LIMIT};
    for (int got = 0; size > 0 && got == 0;) {
        size_t length = step < size ? step : size;
        size -= length;
        struct sse_event event;
        while ((got = sse_parse(&parser, &bytes, &length, &event, NULL)) > 0) {
            assert(event.length <= LIMIT && event.data[event.length] == '\0');
            bool usual = event.name[0] != '\0' && strlen(event.name) < LIMIT;
            sse_write(out, usual ? event.name : "other", event.data, event.length);
        }
    }
}

static bool equal(const struct buf *a, const struct buf *b)
{
    return a->length == b->length && memcmp(buf_text(a), buf_text(b), a->length) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(buf_free) struct buf at_once = {0};
    AUTO(buf_free) struct buf bytewise = {0};
    AUTO(buf_free) struct buf again = {0};
    rewrite((const char *)data, size, size, &at_once);
    rewrite((const char *)data, size, 1, &bytewise);
    rewrite(at_once.data, at_once.length, at_once.length, &again);
    assert(equal(&at_once, &bytewise) && equal(&at_once, &again));
    return 0;
}
