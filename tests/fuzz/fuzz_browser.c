/* The input is tried as an address, a storage state, a call's arguments and a result. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/browser/address.h"
#include "proto/browser/state.h"
#include "proto/browser/tools.h"

static void try_address(const char *url)
{
    browser_address_matches(url, "https://example.com/login");
    if (browser_address_check(url, NULL) <= 0)
        return;
    const char *host = strstr(url, "://") + strlen("://");
    assert(strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") == strcspn(host, "/?#"));
}

static void try_state(const char *text, const json_t *seen)
{
    AUTO(json_drop) json_t *state = storage_state_parse(text, strlen(text), NULL);
    if (state == NULL)
        return;
    AUTO(json_drop) json_t *updated = json_deep_copy(state);
    storage_state_update(updated, seen);
    AUTO(buf_free) struct buf written = {0};
    json_write(&written, updated);
    AUTO(json_drop) json_t *again = storage_state_parse(written.data, written.length, NULL);
    assert(json_equal(again, updated));
    AUTO(scrubber_free) struct scrubber scrubber = {0};
    storage_state_hide(state, &scrubber, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    AUTO(json_drop) json_t *json = json_parse(text, strlen(text), NULL);
    try_address(text);
    try_state(text, json);
    static const char *const names[] = {BROWSER_TOOL("read"), BROWSER_TOOL("select")};
    for (size_t i = 0; json_is_object(json) && i < COUNT(names); i++) {
        const struct browser_tool *tool = browser_tool_find(names[i]);
        AUTO(json_drop) json_t *arguments = browser_tool_arguments(tool, json, NULL);
        AUTO(mem_free) char *shown = browser_tool_text(tool, json);
    }
    return 0;
}
