/* Errors and the version, and what every call needs at the library's edge. */
#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "tools/library/internal.h"

enum {
    MOST_STRUCT_SIZE = 4096 /* A larger one was never set. */
};

const char *berth_version(void)
{
    return BERTH_VERSION;
}

const char *berth_error_reason(const struct berth_error *err)
{
    return err->reason;
}

const char *berth_error_message(const struct berth_error *err)
{
    return err->message;
}

void berth_error_free(struct berth_error *err)
{
    if (err != NULL)
        berth_error_clear(err);
    free(err);
}

int library_fail(struct berth_error **err, struct berth_error *cause)
{
    if (err != NULL) {
        *err = mem_zalloc(sizeof **err);
        berth_fail_copy(*err, cause);
    }
    berth_error_clear(cause);
    return -1;
}

int sized_read(void *to, size_t known, const void *from, size_t least, const char *tag,
               struct berth_error *err)
{
    if (from == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a struct %s is needed, not NULL", tag);
    size_t given = *(const size_t *)from;
    if (given < least || given > MOST_STRUCT_SIZE)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "struct_size is %zu; set it to sizeof(struct %s)", given, tag);
    for (size_t i = known; i < given; i++)
        if (((const char *)from)[i] != 0)
            return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                              "the struct %s sets a member that libberth " BERTH_VERSION
                              " does not have; upgrade the library",
                              tag);
    memcpy(to, from, given < known ? given : known);
    return 0;
}

sigset_t signals_hold(void)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t held, before;
    sigfillset(&held);
    for (size_t i = 0; i < COUNT(faults); i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

void signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}
