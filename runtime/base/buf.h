/* A growing run of bytes. The zero value is empty. Its user sets the bound. */
#pragma once

#include "runtime/base/mem.h"

struct buf {
    char *data; /* NULL until something is added; after that, always followed by a NUL. */
    size_t length;
    size_t capacity;
};

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char c);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);

/* Returns room for `length` more bytes; buf_commit then says how many were written. */
char *buf_reserve(struct buf *buf, size_t length);
void buf_commit(struct buf *buf, size_t length);

void buf_consume(struct buf *buf, size_t length);  /* Drops the first `length` bytes. */
void buf_truncate(struct buf *buf, size_t length); /* Keeps the first `length` bytes. */

const char *buf_text(const struct buf *buf); /* Never NULL. */
char *buf_take(struct buf *buf);             /* The caller owns the text; the buffer is empty. */
void buf_free(struct buf *buf);
