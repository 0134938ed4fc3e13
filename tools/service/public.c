#include "tools/service/public.h"

#include <fcntl.h>
#include <string.h>

#include "runtime/base/endpoint.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/berth/serve.h"

enum {
    CA_LIMIT = 16 << 10 /* It travels in a variable. */
};

static int check_url(const char *url, struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint parsed = {0};
    if (url != NULL && (!(text_starts_with(url, "http://") || text_starts_with(url, "https://")) ||
                        endpoint_parse(url, &parsed, NULL) < 0 || parsed.host == NULL))
        return usage_fail(err, "--public-url must be https://HOST[:PORT][/PATH], or http://...");
    return 0;
}

static int read_ca(const char *path, struct buf *pem, struct berth_error *err)
{
    if (path == NULL)
        return 0;
    if (fd_read_file(AT_FDCWD, path, CA_LIMIT, pem) < 0)
        return berth_fail_errno(err, BERTH_REASON_USAGE, "--public-ca takes up to 16 KiB; %s",
                                path);
    if (strstr(buf_text(pem), "-----BEGIN CERTIFICATE-----") == NULL ||
        strstr(buf_text(pem), "PRIVATE KEY-----") != NULL)
        return usage_fail(err, "--public-ca: %s must hold certificates in PEM, and no key", path);
    return 0;
}

struct fleet *public_fleet_new(const struct args *args, struct berth_error *err)
{
    const char *url = args_text(args, &public_url_flag, NULL);
    AUTO(buf_free) struct buf pem = {0};
    if (check_url(url, err) < 0 || read_ca(args_text(args, &public_ca_flag, NULL), &pem, err) < 0)
        return NULL;
    return fleet_new(launcher_registry, &(struct fleet_options){url, pem.data});
}
