#include "actors/launcher/providers/boxlite/wire.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <tar.h>

#include "runtime/base/text.h"

enum {
    TAR_BLOCK = 512
};

/* Its first byte says which stream it is of. */
static void read_output(struct attachment *attachment, const struct buf *payload)
{
    struct buf *output = &attachment->result->output;
    if (payload->length > ATTACHMENT_LIMIT - output->length)
        attachment->fault = "there is too much of it";
    else if (payload->length > 0)
        buf_add(output, payload->data + 1, payload->length - 1);
}

static void read_control(struct attachment *attachment, const struct buf *payload)
{
    AUTO(json_drop) json_t *message = json_parse(buf_text(payload), payload->length, NULL);
    int64_t status = json_get_int(message, "exit_code", INT64_MAX);
    if (!text_equal(json_get_text(message, "type"), "exit") || status < INT32_MIN ||
        status > INT32_MAX)
        return;
    attachment->result->status = (int)status;
    attachment->exited = true;
}

static bool wants_more(const struct attachment *attachment)
{
    return !attachment->exited && attachment->fault == NULL;
}

bool attachment_read(struct attachment *attachment, const char *bytes, size_t length)
{
    attachment->reader.limit = ATTACHMENT_LIMIT;
    while (length > 0 && wants_more(attachment)) {
        struct websocket_item item = {0};
        size_t taken = websocket_read(&attachment->reader, bytes, length, &item);
        bytes += taken;
        length -= taken;
        if (item.why != NULL)
            attachment->fault = item.why;
        else if (item.opcode == WEBSOCKET_BINARY)
            read_output(attachment, &item.payload);
        else if (item.opcode == WEBSOCKET_TEXT)
            read_control(attachment, &item.payload);
        else if (item.opcode == WEBSOCKET_CLOSE)
            attachment->fault = "the server closed the WebSocket";
        buf_free(&item.payload);
    }
    return wants_more(attachment);
}

void attachment_free(struct attachment *attachment)
{
    websocket_reader_free(&attachment->reader);
}

struct tar_header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8];
    char type, link[100], magic[TMAGLEN], version[TVERSLEN], unused[247];
};
static_assert(sizeof(struct tar_header) == TAR_BLOCK, "a header is one block");

void tar_write_one(struct buf *out, const char *name, const struct buf *content)
{
    struct tar_header header = {
        .mode = "0000644",
        .uid = "0000000",
        .gid = "0000000",
        .mtime = "00000000000",
        .type = REGTYPE,
        .magic = TMAGIC,
        .version = {'0', '0'},
    };
    snprintf(header.name, sizeof header.name, "%s", name);
    snprintf(header.size, sizeof header.size, "%011zo", content->length & 077777777777);
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum, "%07o", sum & 07777777);

    static const char zeros[3 * TAR_BLOCK]; /* The file's padding, and two blocks for the end. */
    buf_add(out, &header, sizeof header);
    buf_add(out, buf_text(content), content->length);
    buf_add(out, zeros, sizeof zeros - 1 - (content->length + TAR_BLOCK - 1) % TAR_BLOCK);
}
