#include "bench/crowd.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "bench/bench.h"

struct crowd {
    const char *address;
    size_t count;
    crowd_job_fn *job;
    void *context;
    atomic_size_t next;
};

static void *take_jobs(void *argument)
{
    struct crowd *crowd = argument;
    AUTO(caller_close)
    struct caller *caller = crowd->address != NULL ? caller_open(crowd->address) : NULL;
    for (size_t number; (number = atomic_fetch_add(&crowd->next, 1)) < crowd->count;)
        crowd->job(crowd->context, caller, number);
    return NULL;
}

double crowd_run(const char *address, size_t count, crowd_job_fn *job, void *context)
{
    struct crowd crowd = {.address = address, .count = count, .job = job, .context = context};
    pthread_t threads[CROWD_SIZE];
    double began = bench_seconds();
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        int error = pthread_create(&threads[i], NULL, take_jobs, &crowd);
        if (error != 0)
            bench_fail("start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < CROWD_SIZE; i++)
        pthread_join(threads[i], NULL);
    return (double)count / (bench_seconds() - began);
}
