/* berth-bench churn URL: claims at a fixed rate, against a service that somebody else runs. */
#pragma once

#include "bench/arguments.h"

int deployment_churn(const struct arguments *given); /* Returns an exit status. */
