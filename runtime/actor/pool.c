/* A worker's thread and its libuv loop. With nothing to run and no timer due, it sleeps in the
 * loop. In a simulation there is no thread, and these calls do nothing. */
#include "runtime/actor/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "runtime/actor/internal.h"
#include "runtime/base/c_locale.h"
#include "runtime/base/fd.h"

enum {
    ROUND_MESSAGES = 2048, /* Then the loop looks at I/O and timers. */
    /* Waking a thread takes far longer than a message. One that has been woken this soon, this
     * many times running, waits that long for the next message before it sleeps. */
    BRIEF_SLEEP_NS = 40000,
    BRIEF_SLEEPS = 16,
    LOOKS_A_MESSAGE = 4, /* So many looks at the inbox count as one message of a round. */
};

struct pool_thread {
    uv_loop_t loop;
    /* Not a uv_async_t, whose woken thread spins until its waker runs again, though it has
     * often just taken the waker's processor. */
    int door;
    uv_poll_t knock;
    uv_idle_t runner;
    uv_timer_t alarm;
    int64_t alarm_ms;
    uint64_t asleep_since_ns;
    unsigned brief_sleeps;
    pthread_t id;
};

/* Spins until mail comes or BRIEF_SLEEP_NS is over. Returns how much of a round it took. */
static unsigned linger(struct worker *worker)
{
    uint64_t until_ns = uv_hrtime() + BRIEF_SLEEP_NS;
    unsigned looks = 0;
    for (; !mail_has_come(worker); looks++) {
        if (uv_hrtime() > until_ns) {
            worker->thread->brief_sleeps = 0;
            break;
        }
    }
    mail_collect(worker);
    return looks / LOOKS_A_MESSAGE;
}

static void on_round(uv_idle_t *runner)
{
    struct worker *worker = runner->data;
    mail_watch(worker, true);
    for (unsigned spent = 0; worker->first != NULL && spent < ROUND_MESSAGES; spent++) {
        spent += schedule_turn(schedule_take(worker, 0), TURN_MESSAGES);
        mail_collect(worker);
        spent += schedule_relieve(worker, ROUND_MESSAGES);
        if (worker->first == NULL && worker->thread->brief_sleeps == BRIEF_SLEEPS)
            spent += linger(worker);
    }
    if (worker->first == NULL)
        mail_watch(worker, false); /* This may find mail, which came without a knock. */
    if (worker->first == NULL) {
        worker->awake = false;
        worker->thread->asleep_since_ns = uv_hrtime();
        uv_idle_stop(runner);
    }
}

void pool_wake(struct worker *worker)
{
    worker->awake = true;
    if (worker->thread != NULL)
        uv_idle_start(&worker->thread->runner, on_round);
}

static void on_alarm(uv_timer_t *alarm)
{
    struct worker *worker = alarm->data;
    int64_t now_ms = system_now(worker->system);
    for (unsigned fired = 0; timers_next(worker) <= now_ms && fired < ROUND_MESSAGES; fired++)
        timers_fire_first(worker);

    uv_timer_stop(alarm);
    worker->thread->alarm_ms = INT64_MAX;
    pool_arm(worker, timers_next(worker));
}

void pool_arm(struct worker *worker, int64_t due_ms)
{
    struct pool_thread *thread = worker->thread;
    if (thread == NULL || due_ms >= thread->alarm_ms)
        return;
    /* Never 0, which this libuv would run again at once, ahead of I/O. */
    int64_t delay_ms = due_ms - system_now(worker->system);
    thread->alarm_ms = due_ms;
    uv_timer_start(&thread->alarm, on_alarm, delay_ms > 0 ? (uint64_t)delay_ms : 1, 0);
}

/* No thread closes its handles while another's actors could still knock. */
static void await_the_others(struct actor_system *system)
{
    pthread_mutex_lock(&system->lock);
    system->running--;
    pthread_cond_broadcast(&system->changed);
    while (system->running > 0)
        pthread_cond_wait(&system->changed, &system->lock);
    pthread_mutex_unlock(&system->lock);
}

static void close_handles(struct worker *worker)
{
    worker->awake = true;
    worker->thread->alarm_ms = INT64_MIN;
    uv_close((uv_handle_t *)&worker->thread->knock, NULL);
    uv_close((uv_handle_t *)&worker->thread->runner, NULL);
    uv_close((uv_handle_t *)&worker->thread->alarm, NULL);
}

static void count_sleep(struct pool_thread *thread)
{
    if (uv_hrtime() - thread->asleep_since_ns > BRIEF_SLEEP_NS)
        thread->brief_sleeps = 0;
    else if (thread->brief_sleeps < BRIEF_SLEEPS)
        thread->brief_sleeps++;
}

static void on_knock(uv_poll_t *knock, int status UNUSED, int events UNUSED)
{
    struct worker *worker = knock->data;
    eventfd_read(worker->thread->door, &(eventfd_t){0});
    if (!worker->awake)
        count_sleep(worker->thread);
    mail_collect(worker);
    if (!atomic_load(&worker->system->closing))
        return;
    life_end_all(worker);
    await_the_others(worker->system);
    close_handles(worker);
}

void pool_knock(struct worker *worker)
{
    if (worker->thread != NULL)
        eventfd_write(worker->thread->door, 1);
}

static void *run(void *thread)
{
    AUTO(c_locale_leave) locale_t before = c_locale_enter();
    pthread_setname_np(pthread_self(), "berth-actors");
    uv_run(&((struct pool_thread *)thread)->loop, UV_RUN_DEFAULT);
    return NULL;
}

static void close_loop(struct pool_thread *thread)
{
    uv_loop_close(&thread->loop);
    fd_close(&thread->door);
}

/* Returns 0, or one of libuv's errors. */
static int open_loop(struct pool_thread *thread)
{
    int status = uv_loop_init(&thread->loop);
    if (status < 0)
        return status;
    thread->door = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    status = thread->door < 0 ? -errno : uv_poll_init(&thread->loop, &thread->knock, thread->door);
    if (status < 0)
        close_loop(thread);
    return status;
}

int pool_start(struct worker *worker, struct berth_error *err)
{
    AUTO(mem_free) struct pool_thread *thread = mem_zalloc(sizeof *thread);
    int status = open_loop(thread);
    if (status < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "start a loop: %s", uv_strerror(status));
    uv_poll_start(&thread->knock, UV_READABLE, on_knock);
    uv_idle_init(&thread->loop, &thread->runner);
    uv_timer_init(&thread->loop, &thread->alarm);
    thread->knock.data = thread->runner.data = thread->alarm.data = worker;
    thread->alarm_ms = INT64_MAX;
    worker->thread = thread;

    status = pthread_create(&thread->id, NULL, run, thread);
    if (status != 0) {
        close_handles(worker);
        uv_run(&thread->loop, UV_RUN_DEFAULT);
        close_loop(thread);
        worker->thread = NULL;
        return berth_fail(err, BERTH_REASON_INTERNAL, "start a thread: %s", uv_strerror(-status));
    }
    worker->system->running++;
    mem_take(&thread);
    return 0;
}

void pool_stop(struct actor_system *system)
{
    pthread_mutex_lock(&system->lock);
    system->running++;
    atomic_store(&system->closing, true);
    list_each(node, &system->workers) {
        struct worker *worker = CONTAINER_OF(node, struct worker, link);
        if (worker->thread != NULL)
            pool_knock(worker);
    }
    pthread_mutex_unlock(&system->lock);
    await_the_others(system);

    list_each(node, &system->workers) {
        const struct pool_thread *thread = CONTAINER_OF(node, struct worker, link)->thread;
        if (thread != NULL)
            pthread_join(thread->id, NULL);
    }

    /* Only now: ThreadSanitizer does not see libuv close a descriptor, and would report a race with
     * another loop's last job, if that were given the same number. */
    list_each(node, &system->workers) {
        struct worker *worker = CONTAINER_OF(node, struct worker, link);
        if (worker->thread != NULL)
            close_loop(worker->thread);
        mem_free(&worker->thread);
    }
}

bool pool_runs_caller(struct actor_system *system)
{
    bool found = false;
    pthread_mutex_lock(&system->lock);
    list_each(node, &system->workers) {
        const struct pool_thread *thread = CONTAINER_OF(node, struct worker, link)->thread;
        found |= thread != NULL && pthread_equal(thread->id, pthread_self());
    }
    pthread_mutex_unlock(&system->lock);
    return found;
}

uv_loop_t *actor_loop(const struct actor *self)
{
    return self->worker->thread != NULL ? &self->worker->thread->loop : NULL;
}
