/* The flags of `berth serve`, which berth-service reads. */
#pragma once

#include "tools/berth/command.h"

extern const struct flag allow_unconfined_flag, background_flag, roles_flag, jwks_flag;
extern const struct flag public_url_flag, public_ca_flag, systemd_flag;
