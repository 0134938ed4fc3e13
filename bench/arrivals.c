#include "bench/arrivals.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/visit.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "tools/berth/interrupts.h"

enum {
    TICK_MS = 100,
    MS = 1000,
    /* One Ctrl-C may arrive twice, from the terminal and from a wrapper such as timeout. */
    SECOND_INTERRUPT_SECONDS = 1,
};

struct schedule {
    struct visits visits;
    size_t total;
    double began;
    int alarm_fd; /* libuv's timers count whole milliseconds, which would show in the latencies. */
    uv_poll_t alarm;
    uv_timer_t tick;
    struct interrupt_watch interrupts;
    int interrupt;
    double interrupted_at;
};

static double next_due(const struct schedule *schedule)
{
    const struct visits *visits = &schedule->visits;
    return schedule->began + (double)visits->tally->arrivals / visits->plan->rate;
}

static bool has_more(const struct schedule *schedule)
{
    return schedule->interrupt == 0 && schedule->visits.tally->arrivals < schedule->total;
}

static void set_alarm(const struct schedule *schedule)
{
    double due = next_due(schedule);
    const struct itimerspec when = {.it_value = {(time_t)due, (long)(fmod(due, 1) * 1e9)}};
    timerfd_settime(schedule->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_alarm(uv_poll_t *alarm, int status UNUSED, int events UNUSED)
{
    struct schedule *schedule = alarm->data;
    for (double now = bench_seconds(); has_more(schedule) && next_due(schedule) <= now;)
        visits_admit(&schedule->visits, next_due(schedule));
    if (has_more(schedule))
        set_alarm(schedule);
    else
        uv_poll_stop(alarm);
}

static void show_progress(const struct schedule *schedule)
{
    const struct visits *visits = &schedule->visits;
    const struct tally *tally = visits->tally;
    bench_progress("%.0f of %.0f s: %zu completed, %zu refused, %zu open; acquire p99 %.0f ms",
                   bench_seconds() - schedule->began, (double)visits->plan->duration_ms / MS,
                   tally->completed, tally->refused, visits->open.count,
                   histogram_at(&tally->latencies[STAGE_ACQUIRE], 990));
}

static void on_tick(uv_timer_t *tick)
{
    struct schedule *schedule = tick->data;
    visits_tend(&schedule->visits);
    show_progress(schedule);
    if (!has_more(schedule) && visits_are_over(&schedule->visits))
        uv_stop(tick->loop);
}

static void on_interrupt(uv_signal_t *handle, int number)
{
    struct schedule *schedule = handle->data;
    if (schedule->interrupt != 0) {
        if (bench_seconds() - schedule->interrupted_at > SECOND_INTERRUPT_SECONDS)
            uv_stop(handle->loop);
        return;
    }
    schedule->interrupt = number;
    schedule->interrupted_at = bench_seconds();
    bench_progress_end();
    fprintf(stderr,
            "berth-bench: releasing the claims that are open (%zu); interrupt again to "
            "leave them\n",
            schedule->visits.open.count);
    visits_interrupt(&schedule->visits);
}

static void start(struct schedule *schedule, uv_loop_t *loop)
{
    schedule->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (schedule->alarm_fd < 0 || uv_poll_init(loop, &schedule->alarm, schedule->alarm_fd) < 0)
        bench_fail("make a timer: %s", strerror(errno));
    uv_timer_init(loop, &schedule->tick);
    schedule->alarm.data = schedule->tick.data = schedule;
    interrupts_watch(&schedule->interrupts, loop, on_interrupt, schedule);
    uv_poll_start(&schedule->alarm, UV_READABLE, on_alarm);
    uv_timer_start(&schedule->tick, on_tick, TICK_MS, TICK_MS);
    schedule->began = bench_seconds();
    set_alarm(schedule);
}

static void finish(struct schedule *schedule, uv_loop_t *loop)
{
    bench_progress_end();
    visits_close(&schedule->visits);
    interrupts_unwatch(&schedule->interrupts);
    uv_close((uv_handle_t *)&schedule->alarm, NULL);
    uv_close((uv_handle_t *)&schedule->tick, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    fd_close(&schedule->alarm_fd);
}

int arrivals_run(const struct plan *plan, struct tally *tally)
{
    signal(SIGPIPE, SIG_IGN);
    process_raise_limit(RLIMIT_NOFILE);
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        bench_fail("cannot start an event loop");
    double planned = (double)plan->duration_ms / MS;
    struct schedule schedule = {.total = (size_t)fmax(1, round(plan->rate * planned))};
    visits_open(&schedule.visits, &loop, plan, tally);
    start(&schedule, &loop);
    uv_run(&loop, UV_RUN_DEFAULT);

    /* The time that the arrivals were spread over, or longer if the service fell behind. */
    double spread = (double)tally->arrivals / plan->rate;
    if (schedule.interrupt != 0)
        tally->seconds = schedule.interrupted_at - schedule.began;
    else
        tally->seconds = fmax(spread, schedule.visits.last_ended - schedule.began);
    finish(&schedule, &loop);
    return schedule.interrupt;
}
