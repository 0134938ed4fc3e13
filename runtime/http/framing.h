/* Writing where a body ends: by a declared length, or in chunks. */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

#include "runtime/http/header.h"

#define HTTP_LAST_CHUNK "0\r\n\r\n"

/* Appends the header for a body of `length` bytes or HTTP_UNKNOWN_LENGTH. */
void http_write_framing(struct buf *head, int64_t length);

struct http_chunk {
    struct iovec parts[3];
    char size_line[sizeof "ffffffffffffffff\r\n"];
};

/* Points the parts at one chunk. `length` is not 0, which would end the body. */
void http_chunk_init(struct http_chunk *chunk, const void *bytes, size_t length);
