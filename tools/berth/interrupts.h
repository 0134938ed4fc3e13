/* The signals that ask a program to end: SIGINT, SIGTERM, SIGQUIT and, except under nohup, SIGHUP.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <uv.h>

enum {
    INTERRUPT_COUNT = 4,
    INTERRUPT_EXIT_BASE = 128, /* A shell's status for one is this plus its number. */
};

/* From now on they wait, for a watch or to be taken. Until the first take, one that has waited
 * for a few seconds ends the process after all: whatever it is waiting for is hung. */
void interrupts_hold(void);
bool interrupts_pending(void);
int interrupts_take(void); /* The number of one that waits, or 0. */
/* Drops those that wait, and lets later ones end the process. */
void interrupts_allow(void);

/* Starts a thread that takes no signal, so that each comes to the main one. Fails with errno. */
int interrupts_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

struct interrupt_watch {
    uv_signal_t handles[INTERRUPT_COUNT];
};

/* Each handle's data is `user`. After the watch they are allowed. */
void interrupts_watch(struct interrupt_watch *watch, uv_loop_t *loop, uv_signal_cb on_signal,
                      void *user);
void interrupts_unwatch(struct interrupt_watch *watch);
