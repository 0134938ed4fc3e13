/* Reads a request from Cedar's JSON forms. */
#pragma once

#include "proto/cedar/cedar.h"
#include "proto/cedar/operation.h"

/* Gives the run its variables and entities, which borrow the request's strings. */
int cedar_request_read(const struct cedar_request *request, struct cedar_run *run,
                       struct berth_error *err);
