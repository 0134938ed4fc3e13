/* A result as JSON. */
#pragma once

#include "proto/cel/run.h"

/* Returns a new reference, which may be cut short if the run is past a limit; or NULL. */
json_t *cel_export(struct cel_run *run, struct cel_value value, struct berth_error *err);
