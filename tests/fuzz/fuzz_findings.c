/* Whatever a linter prints, each finding is one line of UTF-8. */
#include <assert.h>
#include <string.h>

#include "proto/codegen/findings.h"
#include "runtime/base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(findings_free) struct findings findings = {.root = "/w"};
    findings_parse(&findings, (const char *)data, size);
    map_each(entry, &findings.lines)
        assert(strchr(entry->key, '\n') == NULL && text_is_utf8(entry->key, strlen(entry->key)));
    return 0;
}
