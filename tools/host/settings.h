/* Who a host is and whom it dials, all from its environment. */
#pragma once

#include "runtime/base/endpoint.h"
#include "runtime/io/tls.h"

struct settings {
    char *token, *name;
    struct endpoint service;
    struct endpoint proxy; /* Its host is NULL if there is none. */
    struct tls *tls;       /* NULL for plain HTTP. */
};

/* Fills zeroed settings, which last as long as the process, and wipes the token from its
 * environment. */
int settings_take(struct settings *settings, struct berth_error *err);
