/* The one file of CAs that a sandbox with a proxy is pointed to. */
#include <fcntl.h>

#include "runtime/base/fd.h"
#include "tools/spawner/bwrap/view.h"

enum {
    BUNDLE_LIMIT = 8 << 20
};

void trust_add(struct view *view)
{
    /* Debian's and Arch's, Fedora's, SUSE's, Alpine's. */
    static const char *const public[] = {
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    };
    if (view->job->trusted == NULL)
        return;
    AUTO(buf_free) struct buf bundle = {0};
    buf_add_text(&bundle, view->job->trusted);
    size_t own = bundle.length;
    for (size_t i = 0; i < COUNT(public) && bundle.length == own; i++)
        if (fd_read_file(AT_FDCWD, public[i], BUNDLE_LIMIT, &bundle) < 0)
            buf_truncate(&bundle, own);
    options_add_data(&view->options, "--ro-bind-data", bundle.data, bundle.length, SPAWN_CA_BUNDLE);
}
