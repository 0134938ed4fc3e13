/* A document that is read has a line, and is written as text that reads the same. */
#include <assert.h>

#include "proto/yaml/read.h"
#include "proto/yaml/write.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(yaml_documents_free) struct yaml_documents documents = {0};
    if (yaml_read("f", (const char *)data, size, &documents, NULL) < 0 || documents.count == 0)
        return 0;
    const struct yaml_document *last = &documents.items[documents.count - 1];
    assert(yaml_line(last, "/a/0") > 0);

    AUTO(buf_free) struct buf text = {0};
    yaml_write(&text, last->value);
    AUTO(yaml_documents_free) struct yaml_documents again = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (yaml_read("f", text.data, text.length, &again, &err) < 0)
        assert(berth_error_is(&err, BERTH_REASON_TOO_LARGE));
    else
        assert(again.count == 1 && json_equal(again.items[0].value, last->value));
    return 0;
}
