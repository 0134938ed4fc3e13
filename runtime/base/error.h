/* An error has a reason for programs and a message for people.
 *
 * A function that can fail takes one as its last parameter and returns -1 or NULL. Callers add
 * their context; only the last one reports it. Whoever declares an error clears it:
 *     AUTO(berth_error_clear) struct berth_error err = {0}; */
#pragma once

#include "runtime/base/mem.h"

struct berth_error {
    char *reason; /* One CamelCase word; NULL while there is no error. */
    char *message;
};

/* The reasons that the runtime itself gives. proto/reasons.h has the rest. */
#define BERTH_REASON_BAD_REQUEST "BadRequest"
#define BERTH_REASON_FORBIDDEN "Forbidden"
#define BERTH_REASON_GONE "Gone" /* The actor or peer is not there, or went away. */
#define BERTH_REASON_INTERNAL "Internal"
#define BERTH_REASON_OVERLOADED "Overloaded"
#define BERTH_REASON_TIMEOUT "Timeout"
#define BERTH_REASON_TOO_LARGE "TooLarge"
#define BERTH_REASON_UNREACHABLE "Unreachable" /* No connection was made, so nothing was sent. */

/* Each of these replaces what `err` held, and returns -1. `err` may be NULL. */
int berth_fail(struct berth_error *err, const char *reason, const char *format, ...) PRINTF(3, 4);
/* Ends the message with ": " and the text of errno, which it preserves. */
int berth_fail_errno(struct berth_error *err, const char *reason, const char *format, ...)
    PRINTF(3, 4);
/* Puts "CONTEXT: " before the message. */
int berth_fail_context(struct berth_error *err, const char *format, ...) PRINTF(2, 3);
int berth_fail_copy(struct berth_error *err, const struct berth_error *cause);

bool berth_error_is(const struct berth_error *err, const char *reason);
void berth_error_clear(struct berth_error *err);
