/* Reads HTTP/1 messages a piece at a time. llhttp does the parsing; this bounds it, and turns its
 * callbacks into return values, so that no owner's code ever runs inside the parser. */
#pragma once

#include <llhttp.h>

#include "runtime/base/error.h"
#include "runtime/http/header.h"

enum http_piece {
    HTTP_PIECE_NONE,   /* More bytes are needed. */
    HTTP_PIECE_HEAD,   /* In `head`. */
    HTTP_PIECE_DATA,   /* In `data`, which points into the input. */
    HTTP_PIECE_END,    /* The next piece is another message's. */
    HTTP_PIECE_BROKEN, /* BadRequest or TooLarge. The reader is of no further use. */
};

/* Valid until the next head. */
struct http_head {
    struct http_header *headers; /* One allocation, `target` too. The caller may take it. */
    char *target;                /* Of a response, its reason phrase. */
    const char *method;
    int status;
    int64_t body_length;
    bool keep_alive, upgrade;
    bool legacy; /* Older than HTTP/1.1. */
};

struct http_reader {
    struct http_head head;
    const char *data;
    size_t data_length;

    llhttp_t parser;
    struct buf text; /* The target, names and values so far, each ended by a NUL. */
    size_t field_start, header_count;
    size_t overhead; /* Bytes since the message began, or since the last of its body. */
    bool in_body, head_due, end_due;
};

/* `type` is HTTP_REQUEST or HTTP_RESPONSE. */
void http_reader_init(struct http_reader *reader, llhttp_type_t type);
void http_reader_free(struct http_reader *reader);

/* Reads the next piece from *bytes, moving it and *length on. A piece may need no bytes. */
enum http_piece http_reader_next(struct http_reader *reader, const char **bytes, size_t *length,
                                 struct berth_error *err);
/* After a head: it has no body, whatever it declares, as in the answer to HEAD. */
void http_reader_skip_body(struct http_reader *reader);
/* Whether the end of the input is how this message ends. */
bool http_reader_ends_at_close(const struct http_reader *reader);
