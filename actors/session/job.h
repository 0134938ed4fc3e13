/* A session's work on one request, from its arrival to its answer. */
#pragma once

#include "actors/session/state.h"

/* Takes `request`. */
void job_start(struct session *session, struct session_request *request);
/* Cancels the job with that ticket, if it still runs. NULL cancels them all. */
void jobs_cancel(struct session *session, const void *ticket);
