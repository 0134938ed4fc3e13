/* A sandbox's environment: NAME=VALUE, each name once. */
#pragma once

#include "proto/spawn/job.h"

#define SANDBOX_USER "sandbox" /* The machine's name, too. */

/* berth's defaults, then `more` (which ends in NULL), then the job's own. The caller frees it. */
struct strlist environment_make(const struct spawn_job *job, const char *const *more);
/* Points into `variables`, where HOME always is. */
const char *environment_home(const struct strlist *variables);
