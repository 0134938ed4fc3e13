/* Where the dashboard's keys are. */
#pragma once

#include "tools/berth/args.h"

/* Sets *out, which the caller frees, from --jwks or the environment: to a URL, to the absolute path
 * of a file that can be used, or to NULL. */
int jwks_option_parse(const struct args *args, char **out, struct berth_error *err);
