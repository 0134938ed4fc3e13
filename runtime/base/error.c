#include "runtime/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Takes `message`. */
static int error_set(struct berth_error *err, const char *reason, char *message)
{
    if (err == NULL) {
        free(message);
        return -1;
    }
    mem_set(&err->reason, reason);
    free(err->message);
    err->message = message;
    return -1;
}

int berth_fail(struct berth_error *err, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = mem_vformat(format, args);
    va_end(args);
    return error_set(err, reason, message);
}

int berth_fail_errno(struct berth_error *err, const char *reason, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *what = mem_vformat(format, args);
    va_end(args);

    const char *why = strerrordesc_np(cause);
    error_set(err, reason, mem_format("%s: %s", what, why != NULL ? why : "unknown error"));
    errno = cause;
    return -1;
}

int berth_fail_context(struct berth_error *err, const char *format, ...)
{
    if (err == NULL)
        return -1;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *context = mem_vformat(format, args);
    va_end(args);
    return error_set(err, err->reason, mem_format("%s: %s", context, err->message));
}

int berth_fail_copy(struct berth_error *err, const struct berth_error *cause)
{
    return error_set(err, cause->reason, mem_strdup(cause->message));
}

bool berth_error_is(const struct berth_error *err, const char *reason)
{
    return err != NULL && err->reason != NULL && strcmp(err->reason, reason) == 0;
}

void berth_error_clear(struct berth_error *err)
{
    mem_free(&err->reason);
    mem_free(&err->message);
}
