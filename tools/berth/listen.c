#include "tools/berth/listen.h"

#include <string.h>

#include "tools/berth/output.h"

// clang-format off
const struct flag listen_flag = {"listen", .value = "ADDR",
    .help = "Serve HOST:PORT, or a PORT of loopback, to callers with a token"};
const struct flag tls_cert_flag = {"tls-cert", .value = "FILE",
    .help = "The PEM certificate chain for --listen"};
const struct flag tls_key_flag = {"tls-key", .value = "FILE",
    .help = "Its PEM private key"};
// clang-format on

int listen_options_parse(const struct args *args, struct listen_options *out,
                         struct berth_error *err)
{
    return listen_options_parse_or(args, NULL, out, err);
}

int listen_options_parse_or(const struct args *args, const char *fallback,
                            struct listen_options *out, struct berth_error *err)
{
    const char *given = args_text(args, &listen_flag, fallback);
    const char *cert = args_text(args, &tls_cert_flag, NULL);
    const char *key = args_text(args, &tls_key_flag, NULL);
    if ((cert == NULL) != (key == NULL))
        return usage_fail(err, "--tls-cert and --tls-key go together");
    if (given == NULL)
        return cert == NULL ? 0 : usage_fail(err, "--tls-cert needs --listen");

    bool bare_port = given[strspn(given, "0123456789")] == '\0';
    AUTO(mem_free) char *address = mem_format("%s%s", bare_port ? "127.0.0.1:" : "", given);
    out->wanted = true;
    if (strchr(address, '/') != NULL || endpoint_parse(address, &out->endpoint, NULL) < 0 ||
        out->endpoint.socket_path != NULL)
        return usage_fail(err, "--listen takes HOST:PORT, such as 127.0.0.1:8080, not \"%s\"",
                          given);
    if (cert != NULL)
        out->tls = tls_server_new(cert, key, err);
    return cert != NULL && out->tls == NULL ? -1 : 0;
}

void listen_options_free(struct listen_options *options)
{
    endpoint_free(&options->endpoint);
    tls_free(options->tls);
}

void listen_warn_exposed(const char *url)
{
    output_note("warning: %s is plain HTTP, so the network can read its tokens and traffic; "
                "add --tls-cert and --tls-key",
                url);
}
