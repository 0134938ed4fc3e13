/* The flags that say where a service's processes meet. */
#pragma once

#include "actors/service/join.h"
#include "tools/berth/command.h"

extern const struct flag join_flag, link_ca_flag, link_cert_flag, link_key_flag, link_name_flag,
    link_token_flag;
#define JOIN_FLAGS                                                                                 \
    &join_flag, &link_ca_flag, &link_cert_flag, &link_key_flag, &link_name_flag, &link_token_flag

/* Fills a zeroed `out`, which the caller frees whether or not this succeeds. */
int join_options_parse(const struct args *args, struct join *out, struct berth_error *err);
