#include "tools/service/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "runtime/io/hangup.h"
#include "runtime/io/process.h"

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    if (!hangup_is_ignored())
        sigaddset(&signals, SIGHUP);
    return signals;
}

void signals_prepare(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    process_raise_limit(RLIMIT_NOFILE);
}

static void *await_signal(void *system)
{
    sigset_t signals = stop_signals();
    int number;
    sigwait(&signals, &number);
    actor_system_quit(system, EXIT_SUCCESS);
    return NULL;
}

int signals_wait(struct actor_system *system, struct berth_error *err)
{
    pthread_t waiter;
    errno = pthread_create(&waiter, NULL, await_signal, system);
    if (errno != 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start a thread");
    int status = actor_system_wait(system);
    pthread_kill(waiter, SIGINT);
    pthread_join(waiter, NULL);
    return status;
}
