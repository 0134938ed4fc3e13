/* A system, as a program sees it from outside. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/actor/debug.h"
#include "runtime/actor/pool.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "tools/library/internal.h"

enum {
    MOST_THREADS = 256
};

/* No kind of a service's has a dot, so a program can neither find nor displace one of those. */
char *system_kind_name(const struct berth_system *system, const char *kind)
{
    return mem_format("%s%s", system->of_service ? "own." : "", kind);
}

int system_check_threads(size_t threads, struct berth_error *err)
{
    if (threads > MOST_THREADS)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "threads is %zu; it must be at most %d",
                          threads, MOST_THREADS);
    return 0;
}

int system_check_outside(const struct berth_system *system, const char *call,
                         struct berth_error *err)
{
    if (pool_runs_caller(system->inner))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s blocks, so no actor or callback may make it; use another thread",
                          call);
    return 0;
}

/* Removes only a socket that nobody listens on, as a killed process leaves. */
static int clear_path(const char *path, struct berth_error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    AUTO(fd_close) int fd = socket_try_unix(path, NULL);
    if (S_ISSOCK(status.st_mode) && fd < 0 && errno == ECONNREFUSED && unlink(path) == 0)
        return 0;
    return berth_fail(err, BERTH_REASON_CONFLICT,
                      "%s is in use; give the debug socket another path", path);
}

static int serve_debug(struct berth_system *system, const char *path, struct berth_error *err)
{
    int fd = clear_path(path, err) == 0 ? socket_listen_unix(path, err) : -1;
    if (fd < 0)
        return -1;
    system->debug_socket = realpath(path, NULL);
    debug_spawn(system->inner, fd, program_invocation_short_name);
    return 0;
}

static void system_free(struct berth_system *system)
{
    if (system->debug_socket != NULL)
        unlink(system->debug_socket);
    actor_system_free(system->inner);
    pthread_mutex_destroy(&system->naming);
    free(system->debug_socket);
    free(system);
}

static int start(struct berth_system *system, const struct berth_system_options *given,
                 struct berth_error *err)
{
    struct berth_system_options options = {0};
    if ((given != NULL && SIZED_READ(&options, given, berth_system_options, context, err) < 0) ||
        system_check_threads(options.threads, err) < 0)
        return -1;
    if (options.debug_socket != NULL && options.debug_socket[0] == '\0')
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "debug_socket is empty; use NULL for none");

    AUTO(signals_restore) sigset_t before = signals_hold();
    system->inner = actor_system_new(
        &(struct actor_system_options){(unsigned)options.threads, options.log, options.context},
        err);
    if (system->inner == NULL)
        return -1;
    return options.debug_socket != NULL ? serve_debug(system, options.debug_socket, err) : 0;
}

struct berth_system *berth_system_open(const struct berth_system_options *options,
                                       struct berth_error **err)
{
    struct berth_error cause = {0};
    struct berth_system *system = mem_zalloc(sizeof *system);
    pthread_mutex_init(&system->naming, NULL);
    if (start(system, options, &cause) == 0)
        return system;
    system_free(system);
    library_fail(err, &cause);
    return NULL;
}

int berth_system_close(struct berth_system *system, struct berth_error **err)
{
    struct berth_error cause = {0};
    if (system == NULL)
        return 0;
    if (system->of_service) {
        berth_fail(&cause, BERTH_REASON_BAD_REQUEST,
                   "this system is a service's; call berth_service_close");
        return library_fail(err, &cause);
    }
    if (system_check_outside(system, __func__, &cause) < 0)
        return library_fail(err, &cause);
    system_free(system);
    return 0;
}

berth_address berth_system_find(struct berth_system *system, const char *kind, const char *name)
{
    AUTO(mem_free) char *inner_kind = system_kind_name(system, kind);
    return actor_find(system->inner, inner_kind, name).id;
}

enum berth_delivery berth_system_send(struct berth_system *system, berth_address to, void *message)
{
    struct parcel *parcel = parcel_take(message);
    parcel->head.reply_to = (struct reply_to){0}; /* It may be an address in another system. */
    return delivery_of(actor_system_send(system->inner, (struct actor_ref){to}, parcel));
}

int berth_system_call(struct berth_system *system, berth_address to, void *request,
                      uint32_t timeout_ms, void **reply, struct berth_error **err)
{
    struct berth_error cause = {0};
    if (reply != NULL)
        *reply = NULL;
    if (system_check_outside(system, __func__, &cause) < 0) {
        berth_message_free(request);
        return library_fail(err, &cause);
    }
    struct message *answer = NULL;
    if (actor_system_call(system->inner, (struct actor_ref){to}, parcel_take(request), timeout_ms,
                          &answer, &cause) < 0)
        return library_fail(err, &cause);
    if (reply != NULL && parcel_is(answer))
        *reply = ((struct parcel *)answer)->payload;
    else
        message_free(answer);
    return 0;
}

void berth_system_stop(struct berth_system *system, berth_address actor)
{
    actor_system_stop(system->inner, (struct actor_ref){actor});
}
