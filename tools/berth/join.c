#include "tools/berth/join.h"

#include <string.h>

#include "actors/service/files.h"
#include "actors/service/pass.h"
#include "runtime/base/endpoint.h"
#include "runtime/base/text.h"
#include "tools/berth/places.h"

// clang-format off
const struct flag join_flag = {"join", .value = "URL",
    .help = "Where the roles meet: ipc://PATH or tls+tcp://HOST:PORT"};
const struct flag link_ca_flag = {"link-ca", .value = "FILE",
    .help = "For tls+tcp: the authority that vouches for every process"};
const struct flag link_cert_flag = {"link-cert", .value = "FILE",
    .help = "This process's PEM certificate"};
const struct flag link_key_flag = {"link-key", .value = "FILE",
    .help = "Its PEM private key"};
const struct flag link_name_flag = {"link-server-name", .value = "NAME",
    .help = "The name in the reconciler's certificate, if not HOST"};
const struct flag link_token_flag = {"link-token-file", .value = "FILE",
    .help = "The service's secret (default: " SERVICE_LINK_TOKEN " in the state directory)"};
// clang-format on

static bool is_host_and_port(const char *text)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    return strpbrk(text, "/@?#") == NULL && strchr(text, ':') != NULL &&
           endpoint_parse(text, &endpoint, NULL) == 0 && endpoint.socket_path == NULL;
}

static int parse_url(const char *url, struct join *out, struct berth_error *err)
{
    if (text_starts_with(url, LINK_IPC_SCHEME) && !text_equal(url, LINK_IPC_SCHEME)) {
        AUTO(mem_free) char *path = places_absolute(url + strlen(LINK_IPC_SCHEME));
        out->url = mem_format(LINK_IPC_SCHEME "%s", path);
    } else if (text_starts_with(url, LINK_TLS_SCHEME) &&
               is_host_and_port(url + strlen(LINK_TLS_SCHEME))) {
        out->url = mem_strdup(url);
    } else {
        return usage_fail(err,
                          "--join takes " LINK_IPC_SCHEME "PATH or " LINK_TLS_SCHEME "HOST:PORT, "
                          "not \"%s\"; roles that share a state directory need no --join",
                          url);
    }
    return 0;
}

int join_options_parse(const struct args *args, struct join *out, struct berth_error *err)
{
    if (args_has(args, &join_flag) && parse_url(args_text(args, &join_flag, NULL), out, err) < 0)
        return -1;
    out->ca_file = places_absolute(args_text(args, &link_ca_flag, NULL));
    out->cert_file = places_absolute(args_text(args, &link_cert_flag, NULL));
    out->key_file = places_absolute(args_text(args, &link_key_flag, NULL));
    out->server_name = mem_strdup(args_text(args, &link_name_flag, NULL));

    bool tls = out->url != NULL && text_starts_with(out->url, LINK_TLS_SCHEME);
    int files = (out->ca_file != NULL) + (out->cert_file != NULL) + (out->key_file != NULL);
    if (tls && files < 3)
        return usage_fail(err,
                          "--join " LINK_TLS_SCHEME " needs --link-ca, --link-cert and --link-key");
    if (!tls && (files > 0 || out->server_name != NULL))
        return usage_fail(err, "a link's certificates need --join " LINK_TLS_SCHEME "HOST:PORT");

    const char *token_file = args_text(args, &link_token_flag, NULL);
    out->token = token_file != NULL ? pass_read_file(token_file, err) : NULL;
    return token_file != NULL && out->token == NULL ? -1 : 0;
}
