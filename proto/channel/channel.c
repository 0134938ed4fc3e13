#include "proto/channel/channel.h"

#include <assert.h>
#include <string.h>

#include "proto/reasons.h"

enum {
    HEADER_SIZE = 4,
    RUN_MERGED = 1 << 0,
    RUN_TERMINAL = 1 << 1,
    MESSAGE_LIMIT = 4096, /* Of a refusal, which may quote a command's name of any length. */
};

enum shape {
    SHAPE_UNKNOWN,
    SHAPE_NUMBER, /* Of `width` bytes, which may be none. */
    SHAPE_BYTES,
    SHAPE_SIZE,
    SHAPE_RUN,
    SHAPE_FILE,
    SHAPE_REFUSAL,
};

static const struct layout {
    enum channel_sender sender;
    enum shape shape;
    size_t width;
    bool request;
} layouts[] = {
    [CHANNEL_RUN] = {CHANNEL_FROM_CALLER, SHAPE_RUN, .request = true},
    [CHANNEL_CONNECT] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 2, .request = true},
    [CHANNEL_LISTENER] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 0, .request = true},
    [CHANNEL_FILE] = {CHANNEL_FROM_CALLER, SHAPE_FILE, .request = true},
    [CHANNEL_INPUT] = {CHANNEL_FROM_CALLER, .shape = SHAPE_BYTES},
    [CHANNEL_INPUT_END] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 0},
    [CHANNEL_SIGNAL] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 1},
    [CHANNEL_RESIZE] = {CHANNEL_FROM_CALLER, .shape = SHAPE_SIZE},
    [CHANNEL_CLOSE_STDOUT] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 0},
    [CHANNEL_CLOSE_STDERR] = {CHANNEL_FROM_CALLER, SHAPE_NUMBER, .width = 0},
    [CHANNEL_ACCEPTED] = {CHANNEL_FROM_SANDBOX, SHAPE_NUMBER, .width = 0},
    [CHANNEL_REFUSED] = {CHANNEL_FROM_SANDBOX, .shape = SHAPE_REFUSAL},
    [CHANNEL_STDOUT] = {CHANNEL_FROM_SANDBOX, .shape = SHAPE_BYTES},
    [CHANNEL_STDERR] = {CHANNEL_FROM_SANDBOX, .shape = SHAPE_BYTES},
    [CHANNEL_CREDIT] = {CHANNEL_FROM_SANDBOX, SHAPE_NUMBER, .width = 4},
    [CHANNEL_EXIT] = {CHANNEL_FROM_SANDBOX, SHAPE_NUMBER, .width = 1},
};

static void put_number(struct buf *out, size_t number, size_t width)
{
    while (width-- > 0)
        buf_add_char(out, (char)(number >> (8 * width)));
}

static void put_text(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

static void put_size(struct buf *out, struct channel_size size)
{
    put_number(out, size.rows, 2);
    put_number(out, size.columns, 2);
}

static void put_run(struct buf *out, const struct channel_run *run)
{
    put_number(out, (run->merged ? RUN_MERGED : 0U) | (run->terminal ? RUN_TERMINAL : 0U), 1);
    put_size(out, run->size);
    put_text(out, run->term != NULL ? run->term : "");
    for (size_t i = 0; i < run->argv.count; i++)
        put_text(out, run->argv.items[i]);
}

static void put_file(struct buf *out, const struct channel_frame *frame)
{
    put_text(out, frame->path);
    buf_add(out, frame->bytes, frame->length);
}

static void put_refusal(struct buf *out, const struct berth_error *refusal)
{
    size_t shown = strnlen(refusal->message, MESSAGE_LIMIT);
    put_text(out, refusal->reason);
    buf_add(out, refusal->message, shown);
    put_text(out, refusal->message[shown] != '\0' ? "..." : "");
}

static void put_frame(struct buf *out, enum channel_type type, const char *payload, size_t length)
{
    assert(length <= CHANNEL_RUN_LIMIT);
    put_number(out, type, 1);
    put_number(out, length, HEADER_SIZE - 1);
    buf_add(out, payload, length);
}

void channel_encode(struct buf *out, const struct channel_frame *frame)
{
    const struct layout *layout = &layouts[frame->type];
    if (layout->shape == SHAPE_BYTES) {
        for (size_t done = 0; done < frame->length; done += CHANNEL_DATA_LIMIT) {
            size_t left = frame->length - done;
            put_frame(out, frame->type, frame->bytes + done,
                      left < CHANNEL_DATA_LIMIT ? left : CHANNEL_DATA_LIMIT);
        }
        return;
    }

    AUTO(buf_free) struct buf payload = {0};
    if (layout->request)
        put_number(&payload, CHANNEL_VERSION, 1);
    if (layout->shape == SHAPE_RUN)
        put_run(&payload, &frame->run);
    else if (layout->shape == SHAPE_FILE)
        put_file(&payload, frame);
    else if (layout->shape == SHAPE_REFUSAL)
        put_refusal(&payload, &frame->refusal);
    else if (layout->shape == SHAPE_SIZE)
        put_size(&payload, frame->size);
    else
        put_number(&payload, frame->number, layout->width);
    put_frame(out, frame->type, payload.data, payload.length);
}

/* What is left of a payload. Taking more than there is spoils it. */
struct reader {
    const char *at;
    size_t left;
    bool spoilt;
};

static uint32_t take_number(struct reader *reader, size_t width)
{
    if (reader->left < width) {
        reader->spoilt = true;
        return 0;
    }
    uint32_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | (unsigned char)*reader->at++;
    reader->left -= width;
    return number;
}

static const char *take_text(struct reader *reader)
{
    const char *text = reader->at;
    size_t length = strnlen(text, reader->left);
    if (length == reader->left) {
        reader->spoilt = true;
        return "";
    }
    reader->at += length + 1;
    reader->left -= length + 1;
    return text;
}

static struct channel_size take_size(struct reader *reader)
{
    uint32_t both = take_number(reader, 4);
    return (struct channel_size){.rows = (uint16_t)(both >> 16), .columns = (uint16_t)both};
}

static void take_run(struct reader *reader, struct channel_run *run)
{
    uint32_t flags = take_number(reader, 1);
    reader->spoilt |= flags > (RUN_MERGED | RUN_TERMINAL);
    run->merged = (flags & RUN_MERGED) != 0;
    run->terminal = (flags & RUN_TERMINAL) != 0;
    run->size = take_size(reader);
    const char *term = take_text(reader);
    run->term = *term != '\0' ? mem_strdup(term) : NULL;
    do
        strlist_add(&run->argv, take_text(reader));
    while (reader->left > 0 && !reader->spoilt);
}

static void take_payload(struct reader *reader, const struct layout *layout,
                         struct channel_frame *frame)
{
    if (layout->shape == SHAPE_BYTES) {
        frame->bytes = reader->at;
        frame->length = reader->left;
        *reader = (struct reader){.spoilt = frame->length == 0};
    } else if (layout->shape == SHAPE_FILE) {
        frame->path = take_text(reader);
        frame->bytes = reader->at;
        frame->length = reader->left;
        reader->left = 0;
    } else if (layout->shape == SHAPE_RUN) {
        take_run(reader, &frame->run);
    } else if (layout->shape == SHAPE_REFUSAL) {
        const char *reason = take_text(reader);
        berth_fail(&frame->refusal, reason, "%s", take_text(reader));
    } else if (layout->shape == SHAPE_SIZE) {
        frame->size = take_size(reader);
    } else {
        frame->number = take_number(reader, layout->width);
    }
}

ssize_t channel_decode(const char *bytes, size_t length, enum channel_sender sender,
                       struct channel_frame *frame, struct berth_error *err)
{
    if (length < HEADER_SIZE)
        return 0;
    struct reader header = {.at = bytes, .left = HEADER_SIZE};
    uint32_t type = take_number(&header, 1);
    size_t size = take_number(&header, HEADER_SIZE - 1);
    if (type >= COUNT(layouts) || layouts[type].shape == SHAPE_UNKNOWN ||
        layouts[type].sender != sender)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED, "unknown channel frame of type %u", type);
    if (size >
        (type == CHANNEL_RUN || type == CHANNEL_FILE ? CHANNEL_RUN_LIMIT : CHANNEL_DATA_LIMIT))
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "a channel frame of %zu bytes", size);
    if (length - HEADER_SIZE < size)
        return 0;

    struct reader payload = {.at = bytes + HEADER_SIZE, .left = size};
    uint32_t version = layouts[type].request ? take_number(&payload, 1) : CHANNEL_VERSION;
    if (version != CHANNEL_VERSION)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "the sandbox speaks version %d of the channel, not %u: use the same "
                          "release of berth as the service",
                          CHANNEL_VERSION, version);
    frame->type = (enum channel_type)type;
    take_payload(&payload, &layouts[type], frame);
    if (payload.spoilt || payload.left > 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "malformed channel frame of type %u",
                          type);
    return (ssize_t)(HEADER_SIZE + size);
}

void channel_frame_free(struct channel_frame *frame)
{
    strlist_free(&frame->run.argv);
    mem_free(&frame->run.term);
    berth_error_clear(&frame->refusal);
}
