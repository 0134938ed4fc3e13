/* The flags of a command that can serve TCP. */
#pragma once

#include "runtime/base/endpoint.h"
#include "runtime/io/tls.h"
#include "tools/berth/command.h"

extern const struct flag listen_flag, tls_cert_flag, tls_key_flag;
#define LISTEN_FLAGS &listen_flag, &tls_cert_flag, &tls_key_flag

struct listen_options {
    bool wanted;
    struct endpoint endpoint;
    struct tls *tls; /* NULL for plain HTTP. */
};

/* Fills zeroed options, which the caller frees whether or not this succeeds. */
int listen_options_parse(const struct args *args, struct listen_options *out,
                         struct berth_error *err);
/* The same, with an address for when --listen is not given. */
int listen_options_parse_or(const struct args *args, const char *fallback,
                            struct listen_options *out, struct berth_error *err);
void listen_options_free(struct listen_options *options);

/* For a listener without TLS that other machines can reach. */
void listen_warn_exposed(const char *url);
