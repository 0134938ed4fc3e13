#include "actors/proxy/identity.h"

#include "actors/proxy/certificate.h"
#include "runtime/base/mem.h"

struct proxy_identity proxy_identity_new(int64_t now_ms, int64_t lifetime_ms)
{
    EVP_PKEY *key = certificate_key_new();
    X509 *ca = certificate_for_ca(key, now_ms, lifetime_ms);
    struct proxy_identity identity = {.certificate = certificate_pem(ca),
                                      .key = certificate_key_pem(key)};
    X509_free(ca);
    EVP_PKEY_free(key);
    return identity;
}

struct proxy_identity proxy_identity_copy(const struct proxy_identity *identity)
{
    return (struct proxy_identity){mem_strdup(identity->certificate), mem_strdup(identity->key)};
}

void proxy_identity_free(struct proxy_identity *identity)
{
    mem_free(&identity->certificate);
    mem_free(&identity->key);
}
