#include "runtime/http/framing.h"

#include <stdio.h>

#include "runtime/base/text.h"

void http_write_framing(struct buf *head, int64_t length)
{
    if (length == HTTP_UNKNOWN_LENGTH) {
        http_header_write(head, "Transfer-Encoding", "chunked");
        return;
    }
    http_header_write(head, "Content-Length", text_decimal((uint64_t)length).text);
}

void http_chunk_init(struct http_chunk *chunk, const void *bytes, size_t length)
{
    int size_length = snprintf(chunk->size_line, sizeof chunk->size_line, "%zx\r\n", length);
    chunk->parts[0] = (struct iovec){chunk->size_line, (size_t)size_length};
    chunk->parts[1] = (struct iovec){(void *)bytes, length};
    chunk->parts[2] = (struct iovec){"\r\n", 2};
}
