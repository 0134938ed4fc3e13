#include "tools/berth/interrupts.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "runtime/base/mem.h"
#include "runtime/io/hangup.h"

enum {
    LOOK_SECONDS = 1,
    PATIENCE_SECONDS = 4,
};

static const int numbers[INTERRUPT_COUNT] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static sigset_t interrupt_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < INTERRUPT_COUNT; i++)
        sigaddset(&set, numbers[i]);
    if (hangup_is_ignored())
        sigdelset(&set, SIGHUP);
    return set;
}

static void change_mask(int how)
{
    sigset_t set = interrupt_set();
    pthread_sigmask(how, &set, NULL);
}

static void call_after(unsigned seconds, void (*handler)(int))
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    alarm(seconds);
}

static void let_through(UNUSED int number)
{
    change_mask(SIG_UNBLOCK);
}

static void look(UNUSED int number)
{
    if (interrupts_pending())
        call_after(PATIENCE_SECONDS, let_through);
    else
        alarm(LOOK_SECONDS);
}

void interrupts_hold(void)
{
    change_mask(SIG_BLOCK);
    call_after(LOOK_SECONDS, look);
}

bool interrupts_pending(void)
{
    sigset_t set = interrupt_set(), pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &set);
    return !sigisemptyset(&pending);
}

int interrupts_take(void)
{
    alarm(0);
    sigset_t set = interrupt_set();
    int number = sigtimedwait(&set, NULL, &(struct timespec){0});
    return number > 0 ? number : 0;
}

void interrupts_allow(void)
{
    while (interrupts_take() != 0)
        continue;
    change_mask(SIG_UNBLOCK);
}

int interrupts_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return failure == 0 ? 0 : -1;
}

void interrupts_watch(struct interrupt_watch *watch, uv_loop_t *loop, uv_signal_cb on_signal,
                      void *user)
{
    sigset_t set = interrupt_set();
    for (size_t i = 0; i < INTERRUPT_COUNT; i++) {
        uv_signal_init(loop, &watch->handles[i]);
        watch->handles[i].data = user;
        if (sigismember(&set, numbers[i]))
            uv_signal_start(&watch->handles[i], on_signal, numbers[i]);
    }
    change_mask(SIG_UNBLOCK);
}

void interrupts_unwatch(struct interrupt_watch *watch)
{
    change_mask(SIG_BLOCK);
    for (size_t i = 0; i < INTERRUPT_COUNT; i++)
        uv_close((uv_handle_t *)&watch->handles[i], NULL);
    interrupts_allow();
}
