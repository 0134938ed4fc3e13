#include "tools/berth/egress_flags.h"

#include <fcntl.h>

#include "actors/station/outlet.h"
#include "runtime/base/fd.h"

enum {
    CA_FILE_LIMIT = 1 << 20
};

// clang-format off
const struct flag allow_private_flag = {"allow-private", .value = "CIDR", .repeats = true,
    .help = "Let Connections lead to these private addresses"};
const struct flag upstream_ca_flag = {"upstream-ca", .value = "FILE",
    .help = "CAs that origins may use, besides the system's"};
const struct flag upstream_proxy_flag = {"upstream-proxy", .value = "URL",
    .help = "An HTTP proxy that all egress goes through"};
// clang-format on

static int read_ca(const char *path, struct egress_settings *out, struct berth_error *err)
{
    AUTO(buf_free) struct buf pem = {0};
    if (fd_read_file(AT_FDCWD, path, CA_FILE_LIMIT, &pem) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "--upstream-ca %s", path);
    out->upstream_ca = outlet_certificates(&pem, err);
    return out->upstream_ca != NULL ? 0 : berth_fail_context(err, "--upstream-ca %s", path);
}

int egress_flags_parse(const struct args *args, struct egress_settings *out,
                       struct berth_error *err)
{
    strlist_add_all(&out->allow_private, args_list(args, &allow_private_flag));
    out->upstream_proxy = mem_strdup(args_text(args, &upstream_proxy_flag, NULL));
    if (outlet_check(out, err) < 0)
        return usage_fail(err, "%s", err->message);
    const char *ca_file = args_text(args, &upstream_ca_flag, NULL);
    return ca_file != NULL ? read_ca(ca_file, out, err) : 0;
}
