/* Text that came from outside: comparing it, and keeping it text wherever it is shown. */
#pragma once

#include <stdint.h>

#include "runtime/base/buf.h"

bool text_equal(const char *a, const char *b); /* NULL equals only NULL. */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The length of the UTF-8 character at `bytes`, or 0 if there is no whole, valid one. */
size_t text_char_length(const char *bytes, size_t length);
bool text_is_utf8(const char *bytes, size_t length);

/* Appends a Unicode scalar value as UTF-8. */
void text_add_char(struct buf *out, uint32_t point);
/* Appends the bytes as valid UTF-8, with U+FFFD for each byte that is not, and for NUL. */
void text_add_utf8(struct buf *out, const char *bytes, size_t length);

enum text_layout {
    TEXT_ONE_LINE,
    TEXT_MANY_LINES /* Line feeds and tabs pass. */
};

/* Appends the bytes so that no terminal or log acts on them: control characters and bytes that
 * are not UTF-8 become \xNN. */
void text_add_printable(struct buf *out, const char *bytes, size_t length, enum text_layout layout);
/* The same for a string. The caller frees the result. */
char *text_printable(const char *text, enum text_layout layout);

void text_add_hex(struct buf *out, const void *bytes, size_t length);

/* A number's digits, at a small part of printf's cost. */
struct decimal_text {
    char text[sizeof "18446744073709551615"];
};
struct decimal_text text_decimal(uint64_t number);
