/* Keys and certificates that pass strict X.509 checks. These calls fail only for lack of memory,
 * so they abort as mem.h does. */
#pragma once

#include <openssl/x509.h>
#include <stdbool.h>
#include <stdint.h>

/* Aborts unless an OpenSSL call succeeded. */
void certificate_must(bool succeeded);

EVP_PKEY *certificate_key_new(void);
X509 *certificate_for_ca(EVP_PKEY *key, int64_t now_ms, int64_t lifetime_ms);
/* `host` is a name or an address, as in an egress_host. It is valid for as long as the CA is. */
X509 *certificate_for_host(const char *host, EVP_PKEY *key, X509 *ca, EVP_PKEY *ca_key);
X509 *certificate_for_client(EVP_PKEY *key, X509 *ca, EVP_PKEY *ca_key);

/* The caller frees each. */
char *certificate_pem(const X509 *certificate);
char *certificate_key_pem(const EVP_PKEY *key);
