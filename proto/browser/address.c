#include "proto/browser/address.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "proto/egress/host.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static int refuse(const char *url, const char *why, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the url %s is refused: %s", excerpt(url).text,
                      why);
}

static bool is_written_plainly(const char *authority, const struct egress_host *host)
{
    const char *name = host->name;
    AUTO(mem_free)
    char *bare = strchr(name, ':') != NULL ? mem_format("[%s]", name) : mem_strdup(name);
    AUTO(mem_free) char *with_port = mem_format("%s:%u", bare, host->port);
    return text_equal(authority, bare) || text_equal(authority, with_port);
}

int browser_address_check(const char *url, struct berth_error *err)
{
    if (text_equal(url, "about:blank"))
        return 0;
    bool plain = text_starts_with(url, "http://");
    if (!plain && !text_starts_with(url, "https://"))
        return refuse(url, "it must begin with https:// or http://, or be about:blank", err);
    for (const char *c = url; *c != '\0'; c++)
        if (iscntrl((unsigned char)*c))
            return refuse(url, "it holds a control character", err);

    const char *start = strchr(url, '/') + 2;
    size_t length = strcspn(start, "/?#");
    AUTO(mem_free) char *authority = mem_strndup(start, length);
    struct egress_host host;
    if (egress_host_parse(start, length, plain ? HTTP_PORT : HTTPS_PORT, &host, NULL) < 0 ||
        !is_written_plainly(authority, &host))
        return refuse(url,
                      "write its host in lower-case ASCII (xn-- for other letters) or as a full IP "
                      "address, with no user, escape, backslash or final dot",
                      err);
    return host.port;
}

bool browser_address_matches(const char *pattern, const char *url)
{
    AUTO(buf_free) struct buf stars_only = {0};
    for (; *pattern != '\0'; pattern++) {
        if (strchr("?[\\", *pattern) != NULL)
            buf_add_char(&stars_only, '\\');
        buf_add_char(&stars_only, *pattern);
    }
    AUTO(mem_free) char *page = mem_strndup(url, strcspn(url, "#"));
    return fnmatch(buf_text(&stars_only), url, 0) == 0 ||
           fnmatch(buf_text(&stars_only), page, 0) == 0;
}
