#include "proto/egress/inflater.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

#include "proto/egress/reasons.h"
#include "runtime/base/buf.h"

enum {
    EITHER_HEADER = 32
};

struct inflater {
    z_stream zlib;
    struct buf input;
    bool busy, whole;
};

struct inflater *inflater_new(const char *coding)
{
    if (strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "x-gzip") != 0 &&
        strcasecmp(coding, "deflate") != 0)
        return NULL;
    struct inflater *inflater = mem_zalloc(sizeof *inflater);
    if (inflateInit2(&inflater->zlib, MAX_WBITS + EITHER_HEADER) != Z_OK)
        abort(); /* Out of memory, as in mem.h. */
    inflater->whole = true;
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater == NULL)
        return;
    inflateEnd(&inflater->zlib);
    buf_free(&inflater->input);
    free(inflater);
}

void inflater_feed(struct inflater *inflater, const char *bytes, size_t length)
{
    buf_truncate(&inflater->input, 0);
    buf_add(&inflater->input, bytes, length);
    inflater->zlib.next_in = (Bytef *)inflater->input.data;
    inflater->zlib.avail_in = (uInt)length;
    inflater->busy = length > 0;
}

bool inflater_is_busy(const struct inflater *inflater)
{
    return inflater != NULL && inflater->busy;
}

int inflater_read(struct inflater *inflater, char *out, size_t size, size_t *length,
                  struct berth_error *err)
{
    z_stream *zlib = &inflater->zlib;
    zlib->next_out = (Bytef *)out;
    zlib->avail_out = (uInt)size;
    int result = inflate(zlib, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return berth_fail(err, BERTH_REASON_BAD_RESPONSE, "its compressed answer is damaged");

    *length = size - zlib->avail_out;
    inflater->whole = result == Z_STREAM_END;
    inflater->busy = zlib->avail_in > 0 || (zlib->avail_out == 0 && !inflater->whole);
    if (inflater->whole)
        inflateReset(zlib); /* Another member may follow. */
    return 0;
}

bool inflater_is_whole(const struct inflater *inflater)
{
    return inflater->whole && !inflater->busy;
}
