#include "proto/digest.h"

/* The one-shot calls that replace these look the algorithm up, under a lock, every time. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <string.h>

#include "runtime/base/text.h"

char *digest_hex(const char *const *parts, size_t count, size_t digits)
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    for (size_t i = 0; i < count; i++)
        SHA256_Update(&context, parts[i], strlen(parts[i]) + 1);
    SHA256_Final(sum, &context);

    struct buf hex = {0};
    text_add_hex(&hex, sum, sizeof sum);
    buf_truncate(&hex, digits);
    return buf_take(&hex);
}
