/* Base64. */
#pragma once

#include "runtime/base/buf.h"

/* Appends the bytes' encoding, with padding. */
void base64_encode(struct buf *out, const void *bytes, size_t length);
/* Appends what `text` encodes; padding is optional. False at a character that does not belong. */
bool base64_decode(struct buf *out, const char *text);

/* The same in the alphabet of URLs, without padding. Bytes have one spelling, and no other is read.
 */
void base64url_encode(struct buf *out, const void *bytes, size_t length);
bool base64url_decode(struct buf *out, const char *text);
