/* A --secret that parses is recorded as JSON that reads back the same, and a proxy takes it. */
#include <assert.h>

#include "proto/resource/secret_flag.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *secret = secret_from_bytes((const char *)data, size, NULL);
    assert(secret == NULL || egress_secret_check(secret, NULL) == 0);

    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    AUTO(connections_free) struct connections parsed = {0};
    if (secret_flag_parse(text, &parsed, NULL) < 0)
        return 0;
    AUTO(json_drop) json_t *record = secret_flag_encode(parsed.items);
    AUTO(connections_free) struct connections read = {0};
    AUTO(egress_bindings_free) struct egress_bindings bindings = {0};
    bool same = secret_flag_decode(record, &read, NULL) == 0 &&
                secret_flag_equal(parsed.items, read.items) &&
                connection_bind(read.items, &bindings, NULL) == 0;
    assert(same);
    return 0;
}
