#include "actors/station/outlet.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "actors/proxy/certificate.h"
#include "proto/base64.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

char *outlet_certificates(const struct buf *pem, struct berth_error *err)
{
    BIO *in = BIO_new_mem_buf(buf_text(pem), (int)pem->length);
    BIO *out = BIO_new(BIO_s_mem());
    certificate_must(in != NULL && out != NULL);
    for (X509 *ca; (ca = PEM_read_bio_X509(in, NULL, NULL, NULL)) != NULL; X509_free(ca))
        certificate_must(PEM_write_bio_X509(out, ca) == 1);
    bool whole = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();

    char *bytes = NULL;
    long length = BIO_get_mem_data(out, &bytes);
    char *text = whole && length > 0 ? mem_strndup(bytes, (size_t)length) : NULL;
    BIO_free(in);
    BIO_free(out);
    if (text == NULL)
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "it holds %s certificate in PEM form",
                   whole ? "no" : "a damaged");
    return text;
}

/* The system's CAs, and those in `pem`. */
static struct tls *trust(const char *pem)
{
    SSL_CTX *openssl = SSL_CTX_new(TLS_client_method());
    BIO *in = BIO_new_mem_buf(pem, -1);
    certificate_must(openssl != NULL && in != NULL);
    SSL_CTX_set_default_verify_paths(openssl);
    SSL_CTX_set_verify(openssl, SSL_VERIFY_PEER, NULL);
    for (X509 *ca; (ca = PEM_read_bio_X509(in, NULL, NULL, NULL)) != NULL; X509_free(ca))
        certificate_must(X509_STORE_add_cert(SSL_CTX_get_cert_store(openssl), ca) == 1);
    BIO_free(in);
    ERR_clear_error();
    return tls_adopt(openssl);
}

static int read_user(struct outlet *outlet, const char *user, size_t length,
                     struct berth_error *err)
{
    AUTO(mem_free) char *pair = url_decode(user, length);
    if (pair == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "write a %% in the password as %%25");
    AUTO(mem_free) char *whole = mem_format("%s%s", pair, strchr(pair, ':') != NULL ? "" : ":");
    struct buf value = {0};
    buf_add_text(&value, "Basic ");
    base64_encode(&value, whole, strlen(whole));
    outlet->settings.upstream_authorization = outlet->upstream_authorization = buf_take(&value);
    return 0;
}

/* No message quotes the URL, which may hold a password. */
static int read_upstream(struct outlet *outlet, const char *url, struct berth_error *err)
{
    const char *slashes = strstr(url, "://");
    const char *user = slashes != NULL ? slashes + strlen("://") : url;
    const char *at = strrchr(user, '@');
    AUTO(mem_free)
    char *address = mem_format("%.*s%s", (int)(user - url), url, at != NULL ? at + 1 : user);
    if (endpoint_parse(address, &outlet->upstream, NULL) < 0 || outlet->upstream.host == NULL ||
        outlet->upstream.prefix != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "write it as http://[USER:PASSWORD@]HOST[:PORT]");
    outlet->settings.upstream = &outlet->upstream;
    return at != NULL ? read_user(outlet, user, (size_t)(at - user), err) : 0;
}

static int read_settings(struct outlet *outlet, struct berth_error *err)
{
    const struct egress_settings *given = &outlet->given;
    for (size_t i = 0; i < given->allow_private.count; i++)
        if (egress_guard_allow(&outlet->settings.guard, given->allow_private.items[i], err) < 0)
            return berth_fail_context(err, "--allow-private");
    if (given->upstream_proxy != NULL && read_upstream(outlet, given->upstream_proxy, err) < 0)
        return berth_fail_context(err, "--upstream-proxy");
    return 0;
}

static struct outlet *outlet_read(const struct egress_settings *given, struct berth_error *err)
{
    struct outlet *outlet = mem_zalloc(sizeof *outlet);
    AUTO(outlet_drop) const struct outlet *held = outlet;
    egress_settings_add(&outlet->given, given);
    return read_settings(outlet, err) == 0 ? mem_take(&held) : NULL;
}

int outlet_check(const struct egress_settings *given, struct berth_error *err)
{
    AUTO(outlet_drop) const struct outlet *outlet = outlet_read(given, err);
    return outlet != NULL ? 0 : -1;
}

const struct outlet *outlet_new(const struct egress_settings *given, struct berth_error *err)
{
    struct outlet *outlet = outlet_read(given, err);
    if (outlet == NULL)
        return NULL;
    outlet->origins = trust(given->upstream_ca != NULL ? given->upstream_ca : "");
    outlet->settings.origins = outlet->origins;
    outlet->settings.resolver = &system_resolver;
    return outlet;
}

const struct outlet *outlet_hold(const struct outlet *outlet)
{
    refs_hold(&outlet->refs);
    return outlet;
}

void outlet_drop(const struct outlet **outlet)
{
    struct outlet *held = mem_take(outlet);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    egress_settings_free(&held->given);
    egress_guard_free(&held->settings.guard);
    tls_free(held->origins);
    endpoint_free(&held->upstream);
    free(held->upstream_authorization);
    free(held);
}
