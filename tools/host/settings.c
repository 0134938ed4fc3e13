#include "tools/host/settings.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/base64.h"
#include "proto/omnia.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

static char *variable(const char *name, const char *otherwise)
{
    char *value = getenv(name);
    if ((value == NULL || value[0] == '\0') && otherwise != NULL)
        value = getenv(otherwise);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

/* The OpenSSL in this program knows only where the system that built it keeps its authorities. */
static const char *system_bundle(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    for (size_t i = 0; variable("SSL_CERT_FILE", "SSL_CERT_DIR") == NULL && i < COUNT(bundles); i++)
        if (access(bundles[i], R_OK) == 0)
            return bundles[i];
    return NULL;
}

static struct tls *trust(struct berth_error *err)
{
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL); /* The image's might load a library. */
    const char *encoded = variable(TUNNEL_CA_VARIABLE, NULL);
    if (encoded == NULL)
        return tls_client_new(system_bundle(), err);

    AUTO(buf_free) struct buf pem = {0};
    AUTO(fd_close) int fd = memfd_create("ca", MFD_CLOEXEC);
    if (!base64_decode(&pem, encoded) || fd_write_all(fd, pem.data, pem.length) < 0) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "cannot read " TUNNEL_CA_VARIABLE);
        return NULL;
    }
    AUTO(mem_free) char *path = mem_format("/proc/self/fd/%d", fd);
    return tls_client_new(path, err);
}

static bool skips_proxy(const char *host)
{
    AUTO(mem_free) char *list = mem_strdup(variable("no_proxy", "NO_PROXY"));
    for (char *rest = list, *name; (name = strsep(&rest, ", ")) != NULL;) {
        name += name[0] == '.';
        AUTO(mem_free) char *suffix = mem_format(".%s", name);
        if (text_equal(name, "*") || text_equal(name, host) || text_ends_with(host, suffix))
            return true;
    }
    return false;
}

int settings_take(struct settings *settings, struct berth_error *err)
{
    char *token = variable(OMNIGENT_TOKEN_VARIABLE, NULL);
    const char *url = variable(TUNNEL_URL_VARIABLE, NULL);
    const char *name = variable(OMNIGENT_NAME_VARIABLE, OMNIGENT_ID_VARIABLE);
    if (token == NULL || url == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "set " OMNIGENT_TOKEN_VARIABLE " and " TUNNEL_URL_VARIABLE);
    settings->token = mem_strdup(token);
    settings->name = mem_strdup(name != NULL ? name : "berth-host");
    explicit_bzero(token, strlen(token));

    struct endpoint *service = &settings->service;
    if (endpoint_parse(url, service, err) < 0 || service->host == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          TUNNEL_URL_VARIABLE " must be an http or https URL");
    const char *proxy = service->tls ? variable("https_proxy", "HTTPS_PROXY")
                                     : variable("http_proxy", "HTTP_PROXY");
    if (proxy != NULL && !skips_proxy(service->host) &&
        (endpoint_parse(proxy, &settings->proxy, NULL) < 0 || settings->proxy.tls))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the sandbox's proxy must be http://HOST:PORT, with no password");
    return service->tls && (settings->tls = trust(err)) == NULL ? -1 : 0;
}
