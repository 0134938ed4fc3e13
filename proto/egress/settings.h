/* What the administrator says about all egress, as text that it owns. The zero value is the
 * default. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

struct egress_settings {
    struct strlist allow_private; /* Ranges of addresses. */
    char *upstream_ca;            /* PEM certificates, trusted besides the system's; or NULL. */
    char *upstream_proxy;         /* http[s]://[USER:PASSWORD@]HOST[:PORT], or NULL. */
};

/* Ranges and certificates add up. An upstream proxy that `settings` has already stays. */
void egress_settings_add(struct egress_settings *settings, const struct egress_settings *more);
bool egress_settings_equal(const struct egress_settings *a, const struct egress_settings *b);
void egress_settings_free(struct egress_settings *settings);
