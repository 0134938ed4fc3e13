#include "runtime/http/reader.h"

#include <stdlib.h>
#include <string.h>

static struct http_reader *reader_of(llhttp_t *parser)
{
    return CONTAINER_OF(parser, struct http_reader, parser);
}

/* Trailers come by the same callbacks as headers, and are dropped. */
static int on_text(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_reader *reader = reader_of(parser);
    if (!reader->in_body)
        buf_add(&reader->text, bytes, length);
    return 0;
}

/* llhttp lets any byte into a reason phrase. Control characters become spaces. */
static int on_phrase(llhttp_t *parser, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        on_text(parser, (unsigned char)bytes[i] < ' ' ? " " : &bytes[i], 1);
    return 0;
}

static int on_text_complete(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    struct buf *text = &reader->text;
    if (reader->in_body)
        return 0;
    while (text->length > reader->field_start && strchr(" \t", text->data[text->length - 1]))
        buf_truncate(text, text->length - 1);
    buf_add_char(text, '\0');
    reader->field_start = text->length;
    return 0;
}

/* llhttp lets a tab or a form feed into a URL, and other parsers split the line there. */
static int on_url_complete(llhttp_t *parser)
{
    if (strpbrk(buf_text(&reader_of(parser)->text), "\t\f") != NULL)
        return -1;
    return on_text_complete(parser);
}

/* Some versions of llhttp allow spaces in a name, which other parsers read differently. */
static int on_name_complete(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    if (reader->in_body)
        return 0;
    if (!http_is_token(buf_text(&reader->text) + reader->field_start))
        return -1;
    return on_text_complete(parser);
}

static int on_value_complete(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    reader->header_count += !reader->in_body;
    return on_text_complete(parser);
}

static int on_head_complete(llhttp_t *parser)
{
    reader_of(parser)->head_due = true;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_reader *reader = reader_of(parser);
    reader->data = bytes;
    reader->data_length = length;
    return 0;
}

/* So that one run of the parser yields one piece of the body at most. */
static int on_chunk_complete(llhttp_t *parser UNUSED)
{
    return HPE_PAUSED;
}

static int on_message_complete(llhttp_t *parser)
{
    reader_of(parser)->end_due = true;
    return HPE_PAUSED;
}

static const llhttp_settings_t settings = {
    .on_url = on_text,
    .on_url_complete = on_url_complete,
    .on_status = on_phrase,
    .on_status_complete = on_text_complete,
    .on_header_field = on_text,
    .on_header_field_complete = on_name_complete,
    .on_header_value = on_text,
    .on_header_value_complete = on_value_complete,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_chunk_complete = on_chunk_complete,
    .on_message_complete = on_message_complete,
};

void http_reader_init(struct http_reader *reader, llhttp_type_t type)
{
    *reader = (struct http_reader){0};
    llhttp_init(&reader->parser, type, &settings);
}

void http_reader_free(struct http_reader *reader)
{
    mem_free(&reader->head.headers);
    buf_free(&reader->text);
}

static char *next_text(char **cursor)
{
    char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

/* Moves the gathered text into the head, behind the array that points into it. */
static void collect_headers(struct http_reader *reader)
{
    size_t count = reader->header_count;
    size_t array_size = (count + 1) * sizeof(struct http_header);
    struct http_header *headers = mem_zalloc(array_size + reader->text.length + 1);
    char *cursor =
        memcpy((char *)headers + array_size, buf_text(&reader->text), reader->text.length);

    reader->head.target = next_text(&cursor);
    for (size_t i = 0; i < count; i++) {
        headers[i].name = next_text(&cursor);
        headers[i].value = next_text(&cursor);
    }
    free(reader->head.headers);
    reader->head.headers = headers;
    buf_truncate(&reader->text, 0);
    reader->field_start = reader->header_count = 0;
}

static int64_t body_length(const llhttp_t *parser)
{
    int status = parser->status_code;
    if (parser->type == HTTP_RESPONSE && (status < 200 || status == 204 || status == 304))
        return 0;
    if ((parser->flags & F_TRANSFER_ENCODING) != 0 || llhttp_message_needs_eof(parser))
        return HTTP_UNKNOWN_LENGTH;
    return parser->content_length < INT64_MAX ? (int64_t)parser->content_length : INT64_MAX;
}

static enum http_piece yield_head(struct http_reader *reader)
{
    const llhttp_t *parser = &reader->parser;
    struct http_head *head = &reader->head;
    collect_headers(reader);
    head->method = llhttp_method_name(parser->method);
    head->status = parser->status_code;
    head->body_length = body_length(parser);
    head->keep_alive = llhttp_should_keep_alive(parser);
    head->upgrade = parser->upgrade;
    head->legacy = parser->http_major < 1 || (parser->http_major == 1 && parser->http_minor == 0);

    reader->head_due = false;
    reader->in_body = true;
    reader->end_due = head->body_length == 0;
    reader->overhead = 0;
    return HTTP_PIECE_HEAD;
}

static enum http_piece yield_end(struct http_reader *reader)
{
    llhttp_reset(&reader->parser);
    reader->in_body = reader->end_due = false;
    reader->overhead = 0;
    return HTTP_PIECE_END;
}

static const char *fault_of(const llhttp_t *parser, llhttp_errno_t result)
{
    if (result == HPE_CB_URL_COMPLETE)
        return "White space in the URL";
    return result == HPE_CB_HEADER_FIELD_COMPLETE ? "Invalid header name"
                                                  : llhttp_get_error_reason(parser);
}

/* Runs the parser up to its next pause, which it returns as 1, or to the end of the bytes. */
static int parse(struct http_reader *reader, const char **bytes, size_t *length,
                 struct berth_error *err)
{
    llhttp_t *parser = &reader->parser;
    size_t used = *length <= HTTP_HEAD_LIMIT ? *length : HTTP_HEAD_LIMIT + 1;
    llhttp_errno_t result = llhttp_execute(parser, *bytes, used);
    if (result == HPE_PAUSED) {
        used = (size_t)(llhttp_get_error_pos(parser) - *bytes);
        llhttp_resume(parser);
    } else if (result != HPE_OK) {
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "malformed HTTP: %s",
                          fault_of(parser, result));
    }
    *bytes += used;
    *length -= used;
    reader->overhead = reader->data_length > 0 ? 0 : reader->overhead + used;
    if (reader->overhead > HTTP_HEAD_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "the headers are past the limit of %d KiB",
                          HTTP_HEAD_LIMIT >> 10);
    return result == HPE_PAUSED;
}

enum http_piece http_reader_next(struct http_reader *reader, const char **bytes, size_t *length,
                                 struct berth_error *err)
{
    reader->data_length = 0;
    while (!reader->end_due) {
        int paused = parse(reader, bytes, length, err);
        if (paused < 0)
            return HTTP_PIECE_BROKEN;
        if (reader->head_due)
            return yield_head(reader);
        if (reader->data_length > 0)
            return HTTP_PIECE_DATA;
        if (!paused && *length == 0)
            return HTTP_PIECE_NONE;
    }
    return yield_end(reader);
}

void http_reader_skip_body(struct http_reader *reader)
{
    reader->end_due = true;
}

bool http_reader_ends_at_close(const struct http_reader *reader)
{
    return reader->in_body && llhttp_message_needs_eof(&reader->parser);
}
