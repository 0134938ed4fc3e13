#include "tools/host/serve.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "actors/host/shared/tunnel.h"
#include "proto/reasons.h"
#include "proto/tunnel/note.h"
#include "runtime/base/backoff.h"
#include "tools/host/handshake.h"
#include "tools/host/tenant.h"
#include "tools/host/work.h"
#include "tools/host/workload.h"

enum {
    FIRST_TUNNEL_MS = 20 * 1000,
    REDIAL_FIRST_MS = 25,
    REDIAL_MOST_MS = 2000,
};

struct host {
    const struct settings *settings;
    void (*connected)(void *user); /* NULL once it has been called. */
    void *user;
    struct berth_error *err;

    uv_loop_t loop;
    uv_timer_t redial;
    uv_signal_t child_ended, asked_to_end;
    uint64_t began_ms;
    unsigned failures;
    struct tunnel *tunnel;

    int log[2]; /* A pipe. While there is no tunnel, output waits in it. */
    bool has_job;
    struct spawn_job job;
    char *repo;
    struct workload workload;
};

static void tell_state(struct workload *workload)
{
    const struct host *host = CONTAINER_OF(workload, struct host, workload);
    if (host->tunnel != NULL && workload->state != NULL)
        tunnel_tell(host->tunnel, json_pack("{s:s, s:o*}", NOTE_STATE, workload->state,
                                            NOTE_MESSAGE, json_text(workload->message)));
}

static int on_opened(void *user, uint32_t target)
{
    struct host *host = user;
    if (target <= UINT16_MAX)
        return workload_connect(&host->workload, (uint16_t)target);
    if (target == TUNNEL_LOG)
        return fcntl(host->log[0], F_DUPFD_CLOEXEC, 0);
    if (host->has_job && target == TUNNEL_PUT_WORK && !host->workload.started) {
        tenant_end_all(); /* An earlier try may still be writing. */
        return work_put(&host->job, host->repo, host->log[1]);
    }
    if (!host->has_job || (target != TUNNEL_GET_WORK && target != TUNNEL_LAST_WORK))
        return -1;
    if (target == TUNNEL_LAST_WORK)
        workload_end(&host->workload);
    return work_get(&host->job, host->log[1]);
}

static void on_note(void *user, const json_t *note)
{
    struct host *host = user;
    host->failures = 0;
    if (!host->has_job && json_object_get(note, NOTE_JOB) != NULL) {
        spawn_job_free(&host->job);
        host->has_job = spawn_job_decode(json_object_get(note, NOTE_JOB), &host->job);
        mem_set(&host->repo, json_get_text(note, NOTE_REPO));
    }
    if (host->has_job && json_get_bool(note, NOTE_RUN, false)) {
        tell_state(&host->workload);
        workload_start(&host->workload, &host->loop, &host->job, host->log[1]);
    }
}

static void dial(uv_timer_t *timer);

static void on_ended(void *user, const char *why UNUSED)
{
    struct host *host = user;
    tunnel_close(mem_take(&host->tunnel));
    int64_t delay_ms = backoff_ms(++host->failures, REDIAL_FIRST_MS, REDIAL_MOST_MS);
    uv_timer_start(&host->redial, dial, (uint64_t)delay_ms, 0);
}

static bool gives_up(const struct host *host, const struct berth_error *cause)
{
    bool hopeless = berth_error_is(cause, BERTH_REASON_TLS) ||
                    uv_now(&host->loop) - host->began_ms > FIRST_TUNNEL_MS;
    return berth_error_is(cause, BERTH_REASON_UNAUTHENTICATED) ||
           (host->connected != NULL && hopeless);
}

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    static const struct tunnel_events events = {on_opened, on_note, on_ended};
    struct host *host = user;
    if (stream != NULL) {
        host->tunnel = tunnel_start(&host->loop, stream, &events, host);
        if (host->connected != NULL)
            host->connected(host->user);
        host->connected = NULL;
    } else if (gives_up(host, err)) {
        AUTO(mem_free) char *address = endpoint_format(&host->settings->service);
        berth_fail(host->err, err->reason, "%s cannot reach the service at %s: %s",
                   host->settings->name, address, err->message);
        uv_stop(&host->loop);
    } else {
        on_ended(host, err->message);
    }
}

static void dial(uv_timer_t *timer)
{
    struct host *host = CONTAINER_OF(timer, struct host, redial);
    handshake_start(&host->loop, host->settings, on_dialled, host);
}

static void on_child_ended(uv_signal_t *handle, int number UNUSED)
{
    workload_reap(&CONTAINER_OF(handle, struct host, child_ended)->workload);
}

static void on_asked_to_end(uv_signal_t *handle, int number UNUSED)
{
    uv_stop(handle->loop);
}

int host_serve(const struct settings *settings, void (*connected)(void *user), void *user,
               struct berth_error *err)
{
    struct host host = {settings, connected, user, err, .workload.changed = tell_state};
    if (pipe2(host.log, O_CLOEXEC) < 0 || uv_loop_init(&host.loop) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start");
    host.began_ms = uv_now(&host.loop);
    uv_signal_init(&host.loop, &host.child_ended);
    uv_signal_start(&host.child_ended, on_child_ended, SIGCHLD);
    uv_signal_init(&host.loop, &host.asked_to_end);
    uv_signal_start(&host.asked_to_end, on_asked_to_end, SIGTERM);
    uv_timer_init(&host.loop, &host.redial);
    dial(&host.redial);
    uv_run(&host.loop, UV_RUN_DEFAULT);
    tenant_end_all();
    return err->reason != NULL ? -1 : 0;
}
