/* Time zones, from TZif files (RFC 8536). The C library's would change the whole process's. */
#pragma once

#include "proto/cel/run.h"

struct cel_zone;

/* Each gives a zone as CEL_PREPARED, or an error. A run that cannot read zones gives null. */
struct cel_value cel_zone_fixed(struct cel_run *run, int offset);
struct cel_value cel_zone_named(struct cel_run *run, struct cel_text name);

/* The seconds by which the zone is ahead of UTC at that time. */
int cel_zone_offset(const struct cel_zone *zone, int64_t seconds);
