/* The administrator's settings, as proxies use them. Immutable and shared. */
#pragma once

#include "actors/proxy/proxy.h"
#include "proto/egress/settings.h"
#include "runtime/base/buf.h"
#include "runtime/base/refs.h"

struct outlet {
    struct refs refs;
    struct egress_settings given;
    struct proxy_settings settings; /* Points to the rest. */
    struct tls *origins;
    struct endpoint upstream;
    char *upstream_authorization;
};

/* Fails with the name of the flag that is at fault. */
int outlet_check(const struct egress_settings *given, struct berth_error *err);
/* The same, and it reads the system's CAs. */
const struct outlet *outlet_new(const struct egress_settings *given, struct berth_error *err);
const struct outlet *outlet_hold(const struct outlet *outlet);
void outlet_drop(const struct outlet **outlet);

/* The certificates in PEM text and nothing else of it, such as a key. Fails if there are none. The
 * caller frees the result. */
char *outlet_certificates(const struct buf *pem, struct berth_error *err);
