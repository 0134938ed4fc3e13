/* TLS, as a stream that wraps another. Only a program that calls one of the functions below links
 * OpenSSL: everything else reaches it through `wrap`. */
#pragma once

#include "runtime/io/stream.h"

#define BERTH_REASON_TLS "TlsFailed"

/* The settings of one side. Immutable, so threads may share it; streams may outlive it. */
struct tls {
    /* Takes `inner`. A client checks that the certificate is for `host`, a name or an IP address;
     * a server passes NULL. What is written during the handshake waits for its success. */
    struct stream *(*wrap)(const struct tls *tls, struct stream *inner, const char *host);
};

/* Both files are PEM; the first may hold a chain. */
struct tls *tls_server_new(const char *cert_file, const char *key_file, struct berth_error *err);
/* Trusts the certificates in `ca_file`, or if that is NULL the system's, which $SSL_CERT_FILE and
 * $SSL_CERT_DIR replace. */
struct tls *tls_client_new(const char *ca_file, struct berth_error *err);
/* Takes an SSL_CTX that the caller has set up. */
struct ssl_ctx_st;
struct tls *tls_adopt(struct ssl_ctx_st *openssl);
void tls_free(struct tls *tls);

/* The name that the client of a server's `wrap`ped stream asked for (SNI), or NULL. */
const char *tls_requested_name(const struct stream *stream);
