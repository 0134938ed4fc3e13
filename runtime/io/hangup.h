/* Whether SIGHUP should end a program. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* As it is under nohup. A program that takes its signals itself must then leave that one alone. */
static inline bool hangup_is_ignored(void)
{
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}
