/* Whatever a link reads, it can write; and what it writes reads back as the same. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>

#include "runtime/link/envelope.h"
#include "tests/support/link_samples.h"

enum {
    SIZE_LIMIT = 1 << 20,
    PIECE = 61 /* The input arrives this much at a time. */
};

static int64_t to_number(struct translator *translator UNUSED, struct actor_ref actor)
{
    return (int64_t)actor.id;
}

static int to_actor(struct translator *translator UNUSED, int64_t number, struct actor_ref *actor,
                    struct berth_error *err UNUSED)
{
    actor->id = (uint64_t)number;
    return 0;
}

/* Reads a record as that type, and writes it to `out`. Returns whether it could be read. */
static bool rewrite(const struct incoming *record, const struct wire_type *wire, struct outbox *out)
{
    struct translator translator = {to_number, to_actor};
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct message *message = message_new(wire->type);
    bool read = codec_decode(record->body, wire->fields, message, &translator, &err) == 0;
    const struct outgoing again = {record->head, wire->type->name, wire->fields,
                                   message,      "kind",           "name"};
    if (read)
        outbox_add(out, &again, UINT32_MAX, &translator, &err);
    assert(read == (err.reason == NULL));
    message_free(message);
    return read;
}

static void check_record(const struct incoming *record, const struct wire_type *wire)
{
    AUTO(outbox_free) struct outbox first = {0};
    if (!rewrite(record, wire, &first))
        return;

    AUTO(inbox_free) struct inbox inbox = {0};
    AUTO(outbox_free) struct outbox second = {0};
    struct incoming again;
    inbox_add(&inbox, first.bytes.data, first.bytes.length);
    bool read = inbox_next(&inbox, UINT32_MAX, &again, NULL) == 1 && rewrite(&again, wire, &second);
    assert(read && first.bytes.length == second.bytes.length);
    assert(memcmp(first.bytes.data, second.bytes.data, first.bytes.length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(inbox_free) struct inbox inbox = {0};
    int result = 0;
    for (size_t at = 0; at < size && result == 0; at += PIECE) {
        inbox_add(&inbox, (const char *)data + at, size - at < PIECE ? size - at : PIECE);
        struct incoming record;
        while ((result = inbox_next(&inbox, SIZE_LIMIT, &record, NULL)) == 1) {
            for (const struct wire_type *const *wire = sample_wires; *wire != NULL; wire++) {
                check_record(&record, *wire);
                if ((*wire)->answer != NULL)
                    check_record(&record, (*wire)->answer);
            }
        }
    }
    return 0;
}
