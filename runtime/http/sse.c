#include "runtime/http/sse.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    FIELD_ROOM = 256 /* What a line may hold beyond the limit on data. */
};

/* The length up to the first line break, or all of it. */
static size_t line_length(const char *bytes, size_t length)
{
    size_t i = 0;
    while (i < length && bytes[i] != '\n' && bytes[i] != '\r')
        i++;
    return i;
}

void sse_write(struct buf *out, const char *name, const char *data, size_t length)
{
    if (name != NULL) {
        buf_add_text(out, "event: ");
        buf_add(out, name, strcspn(name, "\r\n"));
        buf_add_char(out, '\n');
    }
    for (size_t at = 0; at <= length; at++) {
        size_t line = line_length(data + at, length - at);
        buf_add_text(out, "data: ");
        buf_add(out, data + at, line);
        buf_add_char(out, '\n');
        at += line;
        at += at + 1 < length && data[at] == '\r' && data[at + 1] == '\n';
    }
    buf_add_char(out, '\n');
}

/* If the line is that field, appends its value. */
static bool read_field(const struct buf *line, const char *field, struct buf *out)
{
    size_t at = strlen(field);
    if (line->length < at || memcmp(line->data, field, at) != 0 ||
        (line->length > at && line->data[at] != ':'))
        return false;
    at += line->length > at;
    at += line->data[at] == ' ';
    buf_add(out, line->data + at, line->length - at);
    return true;
}

/* Returns whether the line ends an event. */
static bool take_line(struct sse_parser *parser)
{
    struct buf *line = &parser->line;
    if (!parser->started && strncmp(buf_text(line), BYTE_ORDER_MARK, 3) == 0)
        buf_consume(line, 3);
    parser->started = true;

    if (line->length == 0) {
        if (parser->data.length == 0)
            buf_free(&parser->name);
        return parser->data.length > 0;
    }
    size_t earlier_name = parser->name.length;
    if (read_field(line, "data", &parser->data))
        buf_add_char(&parser->data, '\n');
    else if (read_field(line, "event", &parser->name))
        buf_consume(&parser->name, earlier_name);
    buf_free(line);
    return false;
}

static int too_large(const struct sse_parser *parser, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_TOO_LARGE, "an event is past the limit of %zu bytes",
                      parser->limit);
}

int sse_parse(struct sse_parser *parser, const char **bytes, size_t *length,
              struct sse_event *event, struct berth_error *err)
{
    if (parser->delivered) {
        buf_free(&parser->name);
        buf_free(&parser->data);
        parser->delivered = false;
    }
    while (*length > 0 && !parser->delivered) {
        size_t used = line_length(*bytes, *length);
        bool whole = used < *length;
        bool rest_of_crlf = parser->after_cr && **bytes == '\n';
        if (parser->line.length + used > parser->limit + FIELD_ROOM)
            return too_large(parser, err);
        buf_add(&parser->line, *bytes, used);
        parser->after_cr = whole && (*bytes)[used] == '\r';
        *bytes += used + whole;
        *length -= used + whole;

        parser->delivered = whole && !rest_of_crlf && take_line(parser);
        if (parser->data.length > parser->limit + 1)
            return too_large(parser, err);
    }
    if (!parser->delivered)
        return 0;
    buf_truncate(&parser->data, parser->data.length - 1);
    *event = (struct sse_event){
        .name = parser->name.length > 0 ? parser->name.data : "message",
        .data = parser->data.data,
        .length = parser->data.length,
    };
    return 1;
}

void sse_parser_free(struct sse_parser *parser)
{
    buf_free(&parser->line);
    buf_free(&parser->name);
    buf_free(&parser->data);
}
