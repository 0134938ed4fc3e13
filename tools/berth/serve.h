/* The flags of `berth serve`, which berth-service reads. */
#pragma once

#include "tools/berth/command.h"

extern const struct flag background_flag, roles_flag, jwks_flag;
