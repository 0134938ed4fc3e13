/* Protocol Buffers' wire format, without schemas: the caller knows its fields' numbers. */
#pragma once

#include <stdint.h>

#include "runtime/base/buf.h"

void protobuf_add_number(struct buf *out, uint32_t field, uint64_t number);
void protobuf_add_float(struct buf *out, uint32_t field, float number);
void protobuf_add_bytes(struct buf *out, uint32_t field, const void *bytes, size_t length);
void protobuf_add_text(struct buf *out, uint32_t field, const char *text); /* NULL adds nothing. */
/* A repeated field. `texts` ends in NULL. */
void protobuf_add_texts(struct buf *out, uint32_t field, const char *const *texts);

/* What is added between these two is a nested message. Close the innermost first. */
size_t protobuf_open(struct buf *out, uint32_t field);
void protobuf_close(struct buf *out, size_t opened);

/* A message or a string, in memory that is someone else's. An absent one has NULL `bytes`, and
 * reads as an empty message. */
struct protobuf {
    const char *bytes;
    size_t length;
};

/* Whether it is a run of whole fields. Groups, which proto3 does not have, are refused. */
bool protobuf_is_valid(struct protobuf message);

/* Each reads the field's last occurrence. One of another type is absent. */
bool protobuf_has_number(struct protobuf message, uint32_t field);
uint64_t protobuf_get_number(struct protobuf message, uint32_t field); /* 0 if absent. */
struct protobuf protobuf_get_bytes(struct protobuf message, uint32_t field);
/* One that is not valid is absent too. */
struct protobuf protobuf_get_message(struct protobuf message, uint32_t field);
/* NULL if it is absent or empty, holds a NUL or is not UTF-8. The caller frees the rest. */
char *protobuf_get_text(struct protobuf message, uint32_t field);

/* Moves `rest` past the next occurrence of a repeated message or string, which it returns. */
struct protobuf protobuf_next(struct protobuf *rest, uint32_t field);
