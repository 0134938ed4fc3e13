#include <string.h>
#include <sys/socket.h>

#include "actors/host/internal.h"
#include "runtime/base/fd.h"

static void end(struct errand *errand)
{
    atomic_store(&errand->over, true);
    host_wake(errand->host);
}

static void *run(void *context)
{
    struct errand *errand = context;
    if (errand->work(errand->host, &errand->err) == 0)
        berth_error_clear(&errand->err);
    end(errand);
    return NULL;
}

void errand_refuse(struct host *host, struct errand *errand, const char *lacking, int error)
{
    errand->host = host;
    errand->busy = true;
    errand->threaded = false;
    berth_fail(&errand->err, BERTH_REASON_OVERLOADED, "this machine cannot spare %s: %s", lacking,
               strerrordesc_np(error));
    end(errand);
}

void errand_start(struct host *host, struct errand *errand, int64_t patience_ms)
{
    errand->host = host;
    errand->busy = errand->threaded = true;
    errand->deadline_ms = actor_now(host->self) + patience_ms;
    atomic_store(&errand->over, false);
    int failure = pthread_create(&errand->thread, NULL, run, errand);
    if (failure != 0)
        errand_refuse(host, errand, "a thread", failure);
}

void errand_operate(struct host *host, errand_work *work, errand_finish *finish,
                    int64_t patience_ms)
{
    host->operation.work = work;
    host->operation.finish = finish;
    host->operation.call = provider_call_new();
    errand_start(host, &host->operation, patience_ms);
}

void errand_cancel(struct errand *errand)
{
    if (errand->busy && errand->call != NULL)
        provider_call_cancel(errand->call);
    else if (errand->busy)
        shutdown(errand->socket, SHUT_RDWR);
}

static struct berth_error join(struct errand *errand)
{
    if (errand->threaded)
        pthread_join(errand->thread, NULL);
    if (errand->call != NULL)
        provider_call_free(&errand->call);
    else
        fd_close(&errand->socket);
    struct berth_error err = errand->err;
    errand->err = (struct berth_error){0};
    errand->busy = false;
    return err;
}

void errand_collect(struct errand *errand)
{
    if (errand->busy && atomic_load(&errand->over)) {
        AUTO(berth_error_clear) struct berth_error err = join(errand);
        errand->finish(errand->host, err.reason != NULL ? &err : NULL);
    } else if (errand->busy && actor_now(errand->host->self) >= errand->deadline_ms) {
        errand_cancel(errand);
    }
}

void errand_drop(struct errand *errand)
{
    if (!errand->busy)
        return;
    errand_cancel(errand);
    struct berth_error err = join(errand);
    berth_error_clear(&err);
}
