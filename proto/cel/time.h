/* Timestamps, from the year 1 to 9999, and durations, of up to 292 years either way. */
#pragma once

#include "proto/cel/run.h"

#define NANOS_PER_SECOND INT64_C(1000000000)

/* A duration's length, or a timestamp's distance from 1970. */
__int128 cel_time_nanos(struct cel_value value);
/* A timestamp or a duration, or an error if it is out of range. */
struct cel_value cel_time_from_nanos(struct cel_run *run, enum cel_kind kind, __int128 nanos);
