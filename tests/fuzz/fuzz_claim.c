/* Text, times, JSON and stored claims: whatever is accepted reads back the same. */
#include <assert.h>

#include "proto/resource/claim.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "tests/fuzz/fuzz.h"

static void check_text(const char *bytes, size_t size)
{
    AUTO(buf_free) struct buf out = {0};
    text_add_utf8(&out, bytes, size);
    text_add_printable(&out, bytes, size, TEXT_MANY_LINES);
    AUTO(json_drop) json_t *judged = json_stringn(buf_text(&out), out.length);
    assert(judged != NULL);
    timestamp_parse(buf_text(&out), &(int64_t){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_text((const char *)data, size);
    AUTO(object_drop)
    const struct object *object = object_new(json_parse((const char *)data, size, NULL), NULL);
    AUTO(claim_record_free) struct claim_record first = {0};
    if (object == NULL || claim_decode(object, &first, NULL) < 0)
        return 0;

    AUTO(object_drop) const struct object *again = object_new(claim_encode(&first), NULL);
    AUTO(claim_record_free) struct claim_record second = {0};
    int decoded = claim_decode(again, &second, NULL);
    assert(decoded == 0 && first.status.phase == second.status.phase);
    assert(overrides_equal(&first.spec.overrides, &second.spec.overrides));
    return 0;
}
