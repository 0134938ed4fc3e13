/* Starting the service on demand. */
#pragma once

#include "runtime/base/error.h"

#define AUTOSTART_VARIABLE "BERTH_ON_DEMAND" /* Set for a service that is started so. */

/* Returns once a service listens in `state_dir`, having started one if none did. Any number of
 * processes and threads may call it at once. */
int autostart_service(const char *state_dir, struct berth_error *err);
