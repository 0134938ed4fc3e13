/* Names and revisions derived from content. */
#pragma once

#include <stddef.h>

enum {
    DIGEST_DIGITS = 64
};

/* The first `digits` hexadecimal digits of the SHA-256 of the parts, each followed by its NUL so
 * that no two lists read alike. The caller frees the result. */
char *digest_hex(const char *const *parts, size_t count, size_t digits);
