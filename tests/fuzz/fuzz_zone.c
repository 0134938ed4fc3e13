/* Any bytes are refused as a time zone's file, or give an offset for every time. */
#include <assert.h>

#include "proto/cel/zone.h"
#include "tests/fuzz/fuzz.h"

static struct cel_text file; /* The seam has no context. */

static bool read_zone(const char *name UNUSED, struct buf *out)
{
    buf_add(out, file.bytes, file.length);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    file = (struct cel_text){(const char *)data, size};
    AUTO(arena_free) struct arena arena = {0};
    struct cel_run run = {.read_zone = read_zone, .arena = &arena};
    struct cel_value zone = cel_zone_named(&run, cel_text_of("Zone"));
    assert(zone.kind == CEL_PREPARED || cel_failed(zone));
    for (int64_t at = -62135596800; !cel_failed(zone) && at < 253402300800; at += 9999999999)
        cel_zone_offset(zone.prepared, at);
    return 0;
}
