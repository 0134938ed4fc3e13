/* The administrator's flags about all egress. */
#pragma once

#include "proto/egress/settings.h"
#include "tools/berth/command.h"

extern const struct flag allow_private_flag, upstream_ca_flag, upstream_proxy_flag;
#define EGRESS_FLAGS &allow_private_flag, &upstream_ca_flag, &upstream_proxy_flag

/* Fills zeroed settings, which the caller frees whether or not this succeeds. */
int egress_flags_parse(const struct args *args, struct egress_settings *out,
                       struct berth_error *err);
