#include "actors/proxy/identity.h"

#include <openssl/pem.h>

#include "actors/proxy/certificate.h"
#include "runtime/base/mem.h"

static char *take_text(BIO *memory)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(memory, &bytes);
    char *text = mem_strndup(bytes, (size_t)length);
    (void)BIO_reset(memory);
    return text;
}

struct proxy_identity proxy_identity_new(int64_t now_ms, int64_t lifetime_ms)
{
    struct proxy_identity identity;
    EVP_PKEY *key = certificate_key_new();
    X509 *ca = certificate_for_ca(key, now_ms, lifetime_ms);
    BIO *memory = BIO_new(BIO_s_mem());
    certificate_must(memory != NULL && PEM_write_bio_X509(memory, ca) == 1);
    identity.certificate = take_text(memory);
    certificate_must(PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL) == 1);
    identity.key = take_text(memory);
    BIO_free(memory);
    X509_free(ca);
    EVP_PKEY_free(key);
    return identity;
}

void proxy_identity_free(struct proxy_identity *identity)
{
    mem_free(&identity->certificate);
    mem_free(&identity->key);
}
