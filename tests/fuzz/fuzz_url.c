/* Addresses, paths and queries: what is read can be written and read again. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "runtime/base/endpoint.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

static void check_endpoint(const char *text)
{
    AUTO(endpoint_free) struct endpoint first = {0};
    AUTO(endpoint_free) struct endpoint second = {0};
    if (endpoint_parse(text, &first, NULL) < 0 || text_equal(first.host, "unix"))
        return;
    AUTO(mem_free) char *written = endpoint_format(&first);
    int result = endpoint_parse(written, &second, NULL);
    assert(result == 0 && first.port == second.port && text_equal(first.host, second.host));
    assert(text_equal(first.socket_path, second.socket_path));
}

static void check_query(const char *text)
{
    AUTO(buf_free) struct buf query = {0};
    AUTO(mem_free) char *value = NULL;
    buf_add_text(&query, "a=b&key=");
    url_encode(&query, text);
    url_query_get(query.data, "key", &value, NULL);
    assert(text_equal(value, text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    check_endpoint(text);
    check_query(text);

    AUTO(mem_free) char *segment = url_decode((const char *)data, size);
    AUTO(mem_free) char *value = NULL;
    url_query_get(text, "key", &value, NULL);
    assert(segment == NULL || strlen(segment) <= size);
    assert(value == NULL || strlen(value) < size);
    return 0;
}
