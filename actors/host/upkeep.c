/* The operations that any service can do for any sandbox: keeping it alive, and terminating it. */
#include <stdlib.h>

#include "actors/host/internal.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    OPERATION_MS = 2 * 60 * 1000,
    PROBE_FIRST_MS = 250,
    SWEEP_FIRST_MS = 250,
    SWEEP_MOST_MS = 5 * 60 * 1000,
    /* By then, a request to create a sandbox has taken effect or never will. It is well past the
     * three minutes that providers are given to answer one. */
    DOUBT_MS = 10 * 60 * 1000,
};

void upkeep_forget(struct host *host)
{
    free(host->remote.name);
    free(host->remote.id);
    json_decref(host->remote.memo);
    host->remote = (struct provider_sandbox){0};
}

void upkeep_aim(struct host *host, const struct host_sandbox *sandbox)
{
    upkeep_forget(host);
    host->remote = (struct provider_sandbox){mem_strdup(sandbox->name), mem_strdup(sandbox->id),
                                             .memo = json_object()};
    host->provider = provider_find(sandbox->provider);
}

/* Terminating. A round tries each leftover once. */

static int terminate(struct host *host, struct berth_error *err)
{
    if (host->provider == NULL)
        return berth_fail(err, BERTH_REASON_UNKNOWN_LAUNCHER, "this build lacks that provider");
    return host->provider->terminate(host->operation.call, &host->remote, err);
}

static void on_terminated(struct host *host, const struct berth_error *err)
{
    struct host_record *record = &host->record;
    size_t at = 0;
    while (!text_equal(record->leftovers[at].name, host->remote.name))
        at++;
    const struct host_sandbox *leftover = &record->leftovers[at];
    if (err != NULL)
        actor_log(host->self, "%s: cannot terminate %s, and will try again: %s", leftover->provider,
                  leftover->name, err->message);
    if (err == NULL && (!leftover->doubtful || actor_now(host->self) >= host->doubt_ends_ms)) {
        host_record_drop_leftover(record, host->remote.name);
        host->edits++;
    } else if (at == host->swept) {
        host->swept++;
    }
}

bool upkeep_sweep(struct host *host)
{
    const struct host_record *record = &host->record;
    int64_t now_ms = actor_now(host->self);
    if (record->leftover_count == 0)
        return false;
    if (host->sweep_ms == 0) {
        host->sweep_ms = now_ms;
        host->doubt_ends_ms = now_ms + DOUBT_MS;
    }
    if (host->swept >= record->leftover_count) {
        host->swept = 0;
        host->sweep_ms = now_ms + backoff_ms(++host->sweeps, SWEEP_FIRST_MS, SWEEP_MOST_MS);
    }
    if (!host_is_due(host, host->sweep_ms))
        return false;
    upkeep_aim(host, &record->leftovers[host->swept]);
    errand_operate(host, terminate, on_terminated, OPERATION_MS);
    return true;
}

/* Keeping alive. */

static int keep_alive(struct host *host, struct berth_error *err)
{
    return host->provider->keep_alive(host->operation.call, &host->remote, err);
}

static void on_kept_alive(struct host *host, const struct berth_error *err)
{
    if (err == NULL || !text_equal(host->remote.name, host->record.sandbox.name))
        return;
    host->line.gone = berth_error_is(err, BERTH_REASON_NOT_FOUND);
    actor_log(host->self, "%s: cannot keep %s alive: %s", host->provider->title, host->remote.name,
              err->message);
}

/* While the tunnel is down it comes sooner, to learn whether the sandbox has gone. */
static int64_t keep_alive_pause_ms(const struct host *host, const struct provider *provider)
{
    int64_t usual_ms = 1000 * provider->keep_alive_s;
    int64_t probing_ms = PROBE_FIRST_MS + (actor_now(host->self) - host->line.down_since_ms) / 2;
    return host->line.tunnel == NULL && probing_ms < usual_ms ? probing_ms : usual_ms;
}

bool upkeep_keep_alive(struct host *host)
{
    const struct provider *provider = provider_find(host->record.sandbox.provider);
    if (provider == NULL || provider->keep_alive == NULL || provider->keep_alive_s == 0 ||
        !host_is_due(host, host->keep_alive_ms))
        return false;
    host->keep_alive_ms = actor_now(host->self) + keep_alive_pause_ms(host, provider);
    if (!text_equal(host->remote.name, host->record.sandbox.name))
        upkeep_aim(host, &host->record.sandbox);
    errand_operate(host, keep_alive, on_kept_alive, OPERATION_MS);
    return true;
}
