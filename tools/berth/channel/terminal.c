#include "tools/berth/channel/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The terminal is the whole process's, and a signal handler has no other way to reach this. */
static struct termios saved_modes;

/* Those that end a process and are not passed on to the command. */
static const int fatal_signals[] = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS,    SIGFPE, SIGUSR1, SIGSEGV,
                                    SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGIO,  SIGPWR,  SIGSYS};

bool terminal_is_ours(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp(); /* It need not be the controlling one. */
}

struct channel_size terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct channel_size){.rows = size.ws_row, .columns = size.ws_col};
}

void terminal_restore(void)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
}

static void restore_and_die(int number)
{
    terminal_restore();
    raise(number);
}

void terminal_make_raw(void)
{
    tcgetattr(STDIN_FILENO, &saved_modes);
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, NULL);

    struct termios raw = saved_modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}
