/* A claim's own CA, as text. The sandbox is given the certificate to trust, and never the key.
 * Whoever keeps both can give them to a proxy that has restarted. */
#pragma once

#include <stdint.h>

struct proxy_identity {
    char *certificate, *key; /* PEM. */
};

/* A new CA that is valid from a little before `now_ms`. It takes about a millisecond. */
struct proxy_identity proxy_identity_new(int64_t now_ms, int64_t lifetime_ms);
struct proxy_identity proxy_identity_copy(const struct proxy_identity *identity);
void proxy_identity_free(struct proxy_identity *identity);
