/* The spawner's loop. It has one thread and no handlers, so a child may do anything after fork. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "tools/spawner/spawner.h"

enum {
    INPUT_READ = 16 << 10,
    /* Pipes take turns, so many at a time, with a rest between: a flood slows only its writer. */
    PIPES_A_TURN = 8,
    OUTPUT_REST_MS = 5,
    WATCHDOG_PERIOD_MS = 50,
    WATCHDOG_SHARE = 50, /* It looks less often rather than use more than this part of a core. */
};

struct loop {
    struct spawner *spawner;
    int signals;
    int mounts; /* The mount table, which polls as POLLPRI once after each change. Or -1. */
    struct buf input;
    bool closing;
    int64_t output_due_ms, watchdog_due_ms;
};

static int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

void spawner_send(const struct spawn_message *message)
{
    AUTO(buf_free) struct buf bytes = {0};
    spawn_encode(&bytes, message);
    fd_write_all(STDOUT_FILENO, bytes.data, bytes.length);
}

static void begin_closing(struct loop *loop)
{
    loop->closing = true;
    map_each(entry, &loop->spawner->sandboxes)
        sandbox_kill(entry->value);
}

static void obey(struct spawner *spawner, struct spawn_message *message)
{
    struct sandbox *known = message->id != NULL ? map_get(&spawner->sandboxes, message->id) : NULL;
    if (message->type == SPAWN_START && known == NULL) {
        sandbox_start(spawner, message->id, &message->job);
    } else if (message->type == SPAWN_STOP && known != NULL) {
        known->stopped = true;
        sandbox_kill(known);
    }
}

static void on_mounts(struct loop *loop)
{
    const struct spawner *spawner = loop->spawner;
    if (spawner->recipe->forget != NULL)
        spawner->recipe->forget(spawner->recipe_state);
}

static void on_input(struct loop *loop)
{
    ssize_t got = read(STDIN_FILENO, buf_reserve(&loop->input, INPUT_READ), INPUT_READ);
    if (got <= 0) {
        begin_closing(loop);
        return;
    }
    buf_commit(&loop->input, (size_t)got);
    /* A job must find what was mounted before it was sent, however lately. */
    if (poll(&(struct pollfd){.fd = loop->mounts, .events = POLLPRI}, 1, 0) > 0)
        on_mounts(loop);

    for (;;) {
        AUTO(spawn_message_free) struct spawn_message message = {0};
        size_t used = spawn_decode(loop->input.data, loop->input.length, &message);
        if (used == 0)
            return;
        obey(loop->spawner, &message);
        buf_consume(&loop->input, used);
    }
}

static void reap(struct spawner *spawner, pid_t pid)
{
    map_each(entry, &spawner->sandboxes) {
        struct sandbox *sandbox = entry->value;
        if (sandbox->pid == pid) {
            sandbox_reap(spawner, sandbox);
            return;
        }
    }
    waitpid(pid, NULL, 0);
}

static void on_signal(struct loop *loop)
{
    struct signalfd_siginfo caught;
    if (read(loop->signals, &caught, sizeof caught) == sizeof caught && caught.ssi_signo != SIGCHLD)
        begin_closing(loop);

    for (;;) {
        siginfo_t dead = {0};
        if (waitid(P_ALL, 0, &dead, WEXITED | WNOHANG | WNOWAIT) < 0 || dead.si_pid == 0)
            return;
        reap(loop->spawner, dead.si_pid);
    }
}

static void on_statuses(struct loop *loop)
{
    struct epoll_event events[PIPES_A_TURN];
    int count = epoll_wait(loop->spawner->statuses, events, PIPES_A_TURN, 0);
    for (int i = 0; i < count; i++)
        sandbox_read_status(loop->spawner, events[i].data.ptr);
}

static void on_outputs(struct loop *loop)
{
    struct epoll_event events[PIPES_A_TURN];
    int count = epoll_wait(loop->spawner->outputs, events, PIPES_A_TURN, 0);
    for (int i = 0; i < count; i++)
        sandbox_read_output(loop->spawner, events[i].data.ptr);
    loop->output_due_ms = clock_ms(CLOCK_MONOTONIC) + OUTPUT_REST_MS;
}

/* Returns how long it is until the next look, or -1 if none is needed. */
static int run_watchdog(struct loop *loop, int64_t now_ms)
{
    struct spawner *spawner = loop->spawner;
    if (spawner->cgroups.version != 0 || spawner->sandboxes.entries.count == 0)
        return -1;
    if (now_ms >= loop->watchdog_due_ms) {
        int64_t began_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
        bool killed = false;
        map_each(entry, &spawner->sandboxes)
            killed |= sandbox_check_memory(spawner, entry->value);
        int64_t cost_ms = killed ? 0 : clock_ms(CLOCK_PROCESS_CPUTIME_ID) - began_ms;
        loop->watchdog_due_ms = now_ms + MAX(WATCHDOG_PERIOD_MS, cost_ms * WATCHDOG_SHARE);
    }
    return (int)(loop->watchdog_due_ms - now_ms);
}

static void turn(struct loop *loop)
{
    int64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    int timeout_ms = run_watchdog(loop, now_ms);
    bool resting = now_ms < loop->output_due_ms;
    if (resting)
        timeout_ms = (int)(loop->output_due_ms - now_ms);

    static void (*const handlers[])(struct loop *) = {on_mounts, on_statuses, on_outputs, on_input,
                                                      on_signal};
    struct pollfd sources[COUNT(handlers)] = {
        {.fd = loop->mounts, .events = POLLPRI},
        {.fd = loop->spawner->statuses, .events = POLLIN},
        {.fd = resting ? -1 : loop->spawner->outputs, .events = POLLIN},
        {.fd = loop->closing ? -1 : STDIN_FILENO, .events = POLLIN},
        {.fd = loop->signals, .events = POLLIN},
    };
    poll(sources, COUNT(sources), timeout_ms);
    for (size_t i = 0; i < COUNT(sources); i++) {
        if (sources[i].revents != 0)
            handlers[i](loop);
    }
}

static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGPIPE); /* The service has gone. */
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static struct spawn_limits describe_limits(const struct spawner *spawner)
{
    const struct cgroup_pool *pool = &spawner->cgroups;
    if (pool->version == 0 && spawner->recipe->has_keeper)
        return (struct spawn_limits){
            false, mem_strdup("no cgroup is writable, so a watchdog limits memory, and nothing "
                              "limits processes or cpu; for all three, run berth in a systemd "
                              "user session or a delegated cgroup")};
    if (pool->version == 0)
        return (struct spawn_limits){
            false, mem_strdup("no cgroup is writable, so a watchdog limits memory, RLIMIT_NPROC "
                              "limits processes, and nothing limits cpu; for all three, run berth "
                              "in a systemd user session or a delegated cgroup")};
    if (pool->dirs[CGROUP_CPU] == NULL)
        return (struct spawn_limits){
            false, mem_format("cgroup v%d limits memory and processes, but nothing limits cpu; "
                              "delegate the cpu controller to this user",
                              pool->version)};
    return (struct spawn_limits){
        true, mem_format("cgroup v%d limits memory, processes and cpu", pool->version)};
}

int spawner_serve(struct spawner *spawner, struct berth_error *err)
{
    AUTO(fd_close) int signals = open_signals();
    AUTO(fd_close) int statuses = spawner->statuses = epoll_create1(EPOLL_CLOEXEC);
    AUTO(fd_close) int outputs = spawner->outputs = epoll_create1(EPOLL_CLOEXEC);
    bool watches_mounts = spawner->recipe->forget != NULL;
    AUTO(fd_close)
    int mounts = watches_mounts ? open("/proc/self/mounts", O_RDONLY | O_CLOEXEC) : -1;
    if (signals < 0 || statuses < 0 || outputs < 0 || (watches_mounts && mounts < 0) ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot set up its loop");

    AUTO(spawn_message_free) struct spawn_message open = {.type = SPAWN_OPEN};
    open.limits = describe_limits(spawner);
    spawner_send(&open);

    struct loop loop = {.spawner = spawner, .signals = signals, .mounts = mounts};
    while (!loop.closing || spawner->sandboxes.entries.count > 0)
        turn(&loop);
    buf_free(&loop.input);
    return 0;
}
