/* How a long-lived process treats signals: all threads block those that stop it, and one thread of
 * their own waits for them. */
#pragma once

#include "runtime/actor/system.h"

/* Comes before any thread. It also lifts the limit on open files. */
void signals_prepare(void);
/* As actor_system_wait, but SIGTERM, SIGINT and SIGHUP make the system quit with 0. */
int signals_wait(struct actor_system *system, struct berth_error *err);
