#include "actors/launcher/egress.h"

#include <stdlib.h>

void sandbox_egress_free(struct sandbox_egress *egress)
{
    if (egress == NULL)
        return;
    proxy_identity_free(&egress->identity);
    mem_free(&egress->trusted);
    strlist_free(&egress->env);
    free(egress);
}

void sandbox_egress_environment(const struct sandbox_egress *egress, const char *proxy_url,
                                const char *bundle_path, struct strlist *env)
{
    static const char *const proxies[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"};
    /* OpenSSL, and so Python and Ruby, and Go read the first. The rest bring their own roots. */
    static const char *const bundles[] = {
        "SSL_CERT_FILE",       "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
        "NODE_EXTRA_CA_CERTS", "PIP_CERT",       "AWS_CA_BUNDLE",  "CARGO_HTTP_CAINFO",
    };
    for (size_t i = 0; i < COUNT(proxies); i++)
        strlist_addf(env, "%s=%s", proxies[i], proxy_url);
    for (size_t i = 0; i < COUNT(bundles); i++)
        strlist_addf(env, "%s=%s", bundles[i], bundle_path);
    strlist_add(env, "NODE_USE_ENV_PROXY=1");
    strlist_add_all(env, &egress->env);
}
