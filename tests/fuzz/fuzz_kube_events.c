/* Whatever a watch sends, what a ledger reports adds up to what it holds, and berth can read or
 * refuse each object. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/ledger.h"
#include "proto/kubeapi/stored.h"

static void on_changed(void *user, const json_t *was, const json_t *now)
{
    *(long *)user += (now != NULL) - (was != NULL);
    enum kind kind = KIND_SECRET;
    kind_by_name(json_get_text(now, "kind"), &kind);
    AUTO(object_drop)
    const struct object *object = now != NULL ? stored_decode(kind, now, NULL, NULL) : NULL;
}

static void count_down(void *context, const json_t *object UNUSED)
{
    --*(long *)context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    long held = 0;
    AUTO(ledger_free) struct ledger ledger = {.changed = on_changed, .user = &held};
    const char *end = (const char *)data + size;
    for (const char *line = (const char *)data, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next != NULL ? next + 1 : end;
        enum kube_event_type type = KUBE_EVENT_ERROR;
        AUTO(json_drop) json_t *object = kube_event_parse(line, (size_t)(next - line), &type, NULL);
        if (object != NULL && (type == KUBE_EVENT_PUT || type == KUBE_EVENT_DELETED))
            ledger_take_event(&ledger, object, type == KUBE_EVENT_DELETED);
    }
    ledger_each(&ledger, count_down, &held);
    assert(held == 0);
    return 0;
}
