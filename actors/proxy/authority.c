#include "actors/proxy/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "actors/proxy/certificate.h"
#include "runtime/base/map.h"

enum {
    CACHED_HOSTS = 32
};

struct authority {
    X509 *ca;
    EVP_PKEY *ca_key, *leaf_key;
    struct map servers; /* Of struct tls, by host, oldest first. */
};

static BIO *open_text(const char *text)
{
    BIO *memory = BIO_new_mem_buf(text != NULL ? text : "", -1);
    certificate_must(memory != NULL);
    return memory;
}

struct authority *authority_new(const struct proxy_identity *identity, struct berth_error *err)
{
    struct authority *authority = mem_zalloc(sizeof *authority);
    BIO *certificate = open_text(identity->certificate);
    BIO *key = open_text(identity->key);
    authority->ca = PEM_read_bio_X509(certificate, NULL, NULL, "");
    authority->ca_key = PEM_read_bio_PrivateKey(key, NULL, NULL, "");
    BIO_free(certificate);
    BIO_free(key);

    if (authority->ca == NULL || authority->ca_key == NULL ||
        !EVP_PKEY_is_a(authority->ca_key, "EC") || X509_check_ca(authority->ca) != 1 ||
        X509_check_private_key(authority->ca, authority->ca_key) != 1) {
        ERR_clear_error();
        authority_free(authority);
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "that is not a proxy's CA and its key, in PEM");
        return NULL;
    }
    authority->leaf_key = certificate_key_new();
    return authority;
}

void authority_free(struct authority *authority)
{
    if (authority == NULL)
        return;
    map_each(entry, &authority->servers)
        tls_free(entry->value);
    map_free(&authority->servers);
    X509_free(authority->ca);
    EVP_PKEY_free(authority->ca_key);
    EVP_PKEY_free(authority->leaf_key);
    free(authority);
}

static struct tls *new_server(const struct authority *authority, const char *host)
{
    X509 *leaf = certificate_for_host(host, authority->leaf_key, authority->ca, authority->ca_key);
    SSL_CTX *openssl = SSL_CTX_new(TLS_server_method());
    certificate_must(openssl != NULL && SSL_CTX_use_certificate(openssl, leaf) == 1 &&
                     SSL_CTX_use_PrivateKey(openssl, authority->leaf_key) == 1 &&
                     SSL_CTX_set1_groups_list(openssl, "X25519:P-256") == 1);
    X509_free(leaf);
    /* A sandbox could fill a cache of sessions. */
    SSL_CTX_set_session_cache_mode(openssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(openssl, 0);
    return tls_adopt(openssl);
}

const struct tls *authority_serve(struct authority *authority, const char *host, int64_t now_ms,
                                  struct berth_error *err)
{
    if (authority == NULL ||
        ASN1_TIME_cmp_time_t(X509_get0_notAfter(authority->ca), now_ms / 1000) <= 0) {
        berth_fail(err, BERTH_REASON_TLS, "reach %s: this sandbox's CA %s; start a new sandbox",
                   host, authority == NULL ? "is missing" : "has expired");
        return NULL;
    }
    struct map *servers = &authority->servers;
    struct tls *server = map_get(servers, host);
    if (server != NULL)
        return server;

    if (servers->entries.count == CACHED_HOSTS) {
        struct map_entry *oldest = CONTAINER_OF(servers->entries.first, struct map_entry, order);
        tls_free(map_remove(servers, oldest->key));
    }
    server = new_server(authority, host);
    map_put(servers, host, server);
    return server;
}
