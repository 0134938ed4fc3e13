#include "runtime/link/envelope.h"

enum {
    RECORD_ELEMENTS = 5,
    POST_ELEMENTS = 7,
    MARK_PAIR = 0x92,
    MARK_UINT8 = 0xcc,
    MARK_BIN32 = 0xc6,
    KEPT_CAPACITY = 4 * ENVELOPE_BATCH, /* An empty inbox gives back a larger buffer. */
};

static size_t read_number(const uint8_t *bytes, size_t width)
{
    size_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* What follows each of msgpack's marks from 0xc0 on: a count that is `width` bytes wide, then
 * `fixed` bytes, and for each of the count either a byte or that many `values`. */
static const struct shape {
    uint8_t width, fixed, values;
} shapes[] = {
    /* clang-format off */
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
    /* clang-format on */
};

/* msgpack-c allocates for as many values as an array claims to have, so five bytes could ask it
 * for 100 GB. This counts the values that the first record claims, before it is unpacked. */
static int check_values(const char *record, size_t length, struct berth_error *err)
{
    const uint8_t *bytes = (const uint8_t *)record;
    size_t claimed = 1, seen = 0;
    for (size_t at = 0; seen < claimed && claimed <= RECORD_VALUE_LIMIT && at < length; seen++) {
        uint8_t mark = bytes[at++];
        if (mark < 0x80 || mark >= 0xe0)
            continue;
        if (mark < 0xa0) {
            claimed += (mark & 0x0fU) * (mark < 0x90 ? 2U : 1U);
        } else if (mark < 0xc0) {
            at += mark & 0x1fU;
        } else {
            const struct shape *shape = &shapes[mark - 0xc0];
            size_t count = shape->width <= length - at ? read_number(bytes + at, shape->width) : 0;
            claimed += count * shape->values;
            at += (size_t)shape->width + shape->fixed + (shape->values == 0 ? count : 0);
        }
    }
    if (claimed > RECORD_VALUE_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "a record is past the limit of %d values",
                          RECORD_VALUE_LIMIT);
    return seen == claimed ? 0 : berth_fail(err, BERTH_REASON_BAD_REQUEST, "a record is cut short");
}

/* Writes the head of the last envelope, which runs to the outbox's end. */
static void seal(struct outbox *outbox)
{
    size_t size = outbox->bytes.length - outbox->last - ENVELOPE_HEAD;
    const uint8_t head[ENVELOPE_HEAD] = {MARK_PAIR,
                                         MARK_UINT8,
                                         ENVELOPE_VERSION,
                                         MARK_BIN32,
                                         (uint8_t)(size >> 24),
                                         (uint8_t)(size >> 16),
                                         (uint8_t)(size >> 8),
                                         (uint8_t)size};
    memcpy(outbox->bytes.data + outbox->last, head, sizeof head);
}

/* Begins an envelope, in front of what the outbox holds from `start` on. */
static void begin(struct outbox *outbox, size_t start)
{
    struct buf *bytes = &outbox->bytes;
    size_t moved = bytes->length - start;
    buf_reserve(bytes, ENVELOPE_HEAD);
    memmove(bytes->data + start + ENVELOPE_HEAD, bytes->data + start, moved);
    buf_commit(bytes, ENVELOPE_HEAD);
    outbox->last = start;
}

static int append_record(struct buf *out, const struct outgoing *record, size_t limit,
                         struct translator *translator, struct berth_error *err)
{
    const char *type = record->type != NULL ? record->type : "";
    size_t start = out->length;
    msgpack_packer packer = codec_packer(out);
    bool post = record->head.verb == VERB_POST;
    msgpack_pack_array(&packer, post ? POST_ELEMENTS : RECORD_ELEMENTS);
    msgpack_pack_uint64(&packer, record->head.verb);
    msgpack_pack_uint64(&packer, record->head.actor);
    msgpack_pack_uint64(&packer, record->head.ask);
    msgpack_pack_str_with_body(&packer, type, strlen(type));
    if (codec_encode(&packer, record->fields, record->body, translator, err) < 0)
        return -1;
    if (post) {
        msgpack_pack_str_with_body(&packer, record->kind, strlen(record->kind));
        msgpack_pack_str_with_body(&packer, record->name, strlen(record->name));
    }

    size_t size = out->length - start;
    if (size > limit)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "%zu bytes are past the link's limit of %zu",
                          size, limit);
    return size > RECORD_VALUE_LIMIT ? check_values(out->data + start, size, err) : 0;
}

int outbox_add(struct outbox *outbox, const struct outgoing *record, size_t limit,
               struct translator *translator, struct berth_error *err)
{
    size_t start = outbox->bytes.length;
    if (append_record(&outbox->bytes, record, limit, translator, err) < 0) {
        buf_truncate(&outbox->bytes, start);
        return -1;
    }
    size_t batch = limit < ENVELOPE_BATCH ? limit : ENVELOPE_BATCH;
    if (start == 0 || outbox->bytes.length - outbox->last - ENVELOPE_HEAD > batch)
        begin(outbox, start);
    seal(outbox);
    return 0;
}

void outbox_add_empty(struct outbox *outbox)
{
    begin(outbox, outbox->bytes.length);
    seal(outbox);
}

void outbox_free(struct outbox *outbox)
{
    buf_free(&outbox->bytes);
    outbox->last = 0;
}

void inbox_add(struct inbox *inbox, const char *bytes, size_t length)
{
    buf_consume(&inbox->bytes, inbox->next);
    inbox->end -= inbox->next;
    inbox->next = 0;
    if (inbox->bytes.length == 0 && inbox->bytes.capacity > KEPT_CAPACITY)
        buf_free(&inbox->bytes);
    buf_add(&inbox->bytes, bytes, length);
}

/* Returns as inbox_next does. */
static int open_envelope(struct inbox *inbox, size_t limit, struct berth_error *err)
{
    size_t available = inbox->bytes.length - inbox->next;
    if (available < ENVELOPE_HEAD)
        return 0;
    const uint8_t *head = (const uint8_t *)inbox->bytes.data + inbox->next;
    if (head[0] != MARK_PAIR || head[1] != MARK_UINT8 || head[2] == 0 || head[3] != MARK_BIN32)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "what arrived is not a link's envelope");
    if (head[2] > ENVELOPE_VERSION)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "link version %u is newer than version %d; upgrade the older process",
                          head[2], ENVELOPE_VERSION);

    size_t size = read_number(head + 4, 4);
    if (size > limit)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "an envelope of %zu bytes is past the limit of %zu", size, limit);
    if (available - ENVELOPE_HEAD < size)
        return 0;
    inbox->next += ENVELOPE_HEAD;
    inbox->end = inbox->next + size;
    return 1;
}

static int read_record(const msgpack_object *array, struct incoming *record,
                       struct berth_error *err)
{
    if (array->type != MSGPACK_OBJECT_ARRAY || array->via.array.size < RECORD_ELEMENTS)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a record is not an array of %d",
                          RECORD_ELEMENTS);
    const msgpack_object *parts = array->via.array.ptr;
    if (parts[0].type != MSGPACK_OBJECT_POSITIVE_INTEGER || parts[0].via.u64 >= VERB_COUNT ||
        parts[1].type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        parts[2].type != MSGPACK_OBJECT_POSITIVE_INTEGER || parts[3].type != MSGPACK_OBJECT_STR)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a record has a bad verb, actor, ask or type");
    *record = (struct incoming){{(enum verb)parts[0].via.u64, parts[1].via.u64, parts[2].via.u64},
                                .type = &parts[3],
                                .body = &parts[4]};
    if (record->head.verb != VERB_POST)
        return 1;

    if (array->via.array.size < POST_ELEMENTS || parts[5].type != MSGPACK_OBJECT_STR ||
        parts[6].type != MSGPACK_OBJECT_STR)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a post lacks its kind or name");
    record->kind = &parts[5].via.str;
    record->name = &parts[6].via.str;
    return 1;
}

int inbox_next(struct inbox *inbox, size_t limit, struct incoming *record, struct berth_error *err)
{
    msgpack_unpacked_destroy(&inbox->unpacked);
    while (inbox->next == inbox->end) {
        int opened = open_envelope(inbox, limit, err);
        if (opened <= 0)
            return opened;
    }
    if (check_values(inbox->bytes.data + inbox->next, inbox->end - inbox->next, err) < 0)
        return -1;
    if (msgpack_unpack_next(&inbox->unpacked, inbox->bytes.data, inbox->end, &inbox->next) !=
        MSGPACK_UNPACK_SUCCESS)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a record is not whole msgpack, or nests too deep");
    return read_record(&inbox->unpacked.data, record, err);
}

void inbox_free(struct inbox *inbox)
{
    msgpack_unpacked_destroy(&inbox->unpacked);
    buf_free(&inbox->bytes);
    *inbox = (struct inbox){0};
}
