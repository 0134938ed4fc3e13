#include "bench/traffic.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <time.h>

#include "actors/proxy/certificate.h"
#include "bench/bench.h"

enum {
    LIFETIME_MS = 24 * 3600 * 1000
};

static void write_pem(const char *path, X509 *certificate, EVP_PKEY *key)
{
    FILE *file = fopen(path, "we");
    if (file == NULL || PEM_write_X509(file, certificate) != 1 ||
        (key != NULL && PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL) != 1) ||
        fclose(file) != 0)
        bench_fail("cannot write %s", path);
}

void traffic_certify(void)
{
    EVP_PKEY *ca_key = certificate_key_new();
    EVP_PKEY *key = certificate_key_new();
    X509 *ca = certificate_for_ca(ca_key, (int64_t)time(NULL) * 1000, LIFETIME_MS);
    X509 *leaf = certificate_for_host("127.0.0.1", key, ca, ca_key);
    write_pem(TRAFFIC_CA, ca, NULL);
    write_pem(TRAFFIC_CERTIFICATE, leaf, key);
    X509_free(leaf);
    X509_free(ca);
    EVP_PKEY_free(key);
    EVP_PKEY_free(ca_key);
}

static struct tls *pinned(SSL_CTX *openssl)
{
    certificate_must(SSL_CTX_set1_groups_list(openssl, "X25519") == 1 &&
                     SSL_CTX_set_ciphersuites(openssl, "TLS_AES_256_GCM_SHA384") == 1);
    struct tls *tls = tls_adopt(openssl);
    SSL_CTX_set_min_proto_version(openssl, TLS1_3_VERSION);
    return tls;
}

struct tls *traffic_tls_server(void)
{
    SSL_CTX *openssl = SSL_CTX_new(TLS_server_method());
    if (SSL_CTX_use_certificate_chain_file(openssl, TRAFFIC_CERTIFICATE) != 1 ||
        SSL_CTX_use_PrivateKey_file(openssl, TRAFFIC_CERTIFICATE, SSL_FILETYPE_PEM) != 1)
        bench_fail("cannot read " TRAFFIC_CERTIFICATE);
    return pinned(openssl);
}

struct tls *traffic_tls_client(const char *ca_file)
{
    SSL_CTX *openssl = SSL_CTX_new(TLS_client_method());
    if (ca_file == NULL || SSL_CTX_load_verify_file(openssl, ca_file) != 1)
        bench_fail("cannot read the certificates in $SSL_CERT_FILE");
    SSL_CTX_set_verify(openssl, SSL_VERIFY_PEER, NULL);
    return pinned(openssl);
}
