#include "bench/crowd.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "bench/bench.h"

struct crowd {
    size_t count;
    crowd_job_fn *job;
    void *context;
    atomic_size_t next;
};

struct member {
    struct crowd *crowd;
    struct caller *caller;
    pthread_t thread;
};

static void *take_jobs(void *argument)
{
    const struct member *member = argument;
    struct crowd *crowd = member->crowd;
    for (size_t number; (number = atomic_fetch_add(&crowd->next, 1)) < crowd->count;)
        crowd->job(crowd->context, member->caller, number);
    return NULL;
}

/* The callers' loops are closed once every thread has ended: libuv closes descriptors where
 * ThreadSanitizer cannot see it, which makes their reuse by another thread look like a race. */
double crowd_run(const char *address, size_t count, crowd_job_fn *job, void *context)
{
    struct crowd crowd = {.count = count, .job = job, .context = context};
    struct member members[CROWD_SIZE];
    for (size_t i = 0; i < CROWD_SIZE; i++)
        members[i] =
            (struct member){&crowd, .caller = address != NULL ? caller_open(address) : NULL};

    double began = bench_seconds();
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        int error = pthread_create(&members[i].thread, NULL, take_jobs, &members[i]);
        if (error != 0)
            bench_fail("start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < CROWD_SIZE; i++)
        pthread_join(members[i].thread, NULL);
    double seconds = bench_seconds() - began;

    for (size_t i = 0; i < CROWD_SIZE; i++)
        caller_close(&members[i].caller);
    return (double)count / seconds;
}
