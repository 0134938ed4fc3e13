/* A host's phases, and the next step from each.
 *
 *     vacant -> named -> provisioned -> booting -> running -> draining -> vacant
 *
 * Any phase may be abandoned for vacant, where the sandbox is terminated. A claim's host starts
 * another by itself, and says that it has ended only when none will follow. */
#include "actors/host/internal.h"
#include "runtime/base/text.h"

enum {
    DIAL_BACK_MS = 120 * 1000,
    LEAST_RUN_MS = 1000, /* However short its life, a sandbox gets to serve. */
};

bool life_is_wanted(const struct host *host)
{
    return host->sandbox != NULL && !host->destroying && host->failure.reason == NULL;
}

void life_abandon(struct host *host)
{
    errand_cancel(&host->transfer);
    line_close(host);
    host_record_vacate(&host->record);
    mem_free(&host->token);
    host->phase = HOST_VACANT;
    host->announced = false;
    host->transfer_failures = host->sweeps = 0;
    host->transfer_ms = host->sweep_ms = 0;
    host->swept = 0;
    host->edits++;
}

void life_fail(struct host *host, const struct berth_error *cause)
{
    if (life_is_wanted(host) && host->taken)
        berth_fail_copy(&host->failure, cause);
    life_abandon(host);
}

static void tell_unready(const struct host *host, const char *reason, const char *message)
{
    if (life_is_wanted(host))
        launcher_sandbox_unready(host->sandbox,
                                 &(struct berth_error){(char *)reason, (char *)message});
}

static void answer_fetcher(struct host *host)
{
    actor_reply(host->self, host->fetcher, NULL);
    host->fetcher = (struct reply_to){0};
}

/* Without a sandbox. */

static void say_farewell(struct host *host)
{
    AUTO(berth_error_clear) struct berth_error failure = host->failure;
    bool destroyed = host->destroying;
    host->failure = (struct berth_error){0};
    host->destroying = host->taken = false;
    launcher_sandbox_ended(mem_take(&host->sandbox), destroyed ? NULL : &failure);
}

static bool step_vacant(struct host *host)
{
    if (host->clearing && !host->transfer.busy) {
        host->clearing = false;
        host->claim_over = true;
        launcher_lineage_cleared(host->fleet->driver, host->lineage);
        return true;
    }
    if (host->operation.busy || host->transfer.busy || upkeep_sweep(host))
        return false;
    if (life_is_wanted(host)) {
        if (!host->taken)
            order_take(host);
        else
            launch_prepare(host);
        return !host->operation.busy;
    }
    host->claim_over |= host->sandbox != NULL;
    if (host->claim_over && host->recorded && host->record.leftover_count == 0) {
        host->recorded = false;
        host->edits++;
    } else if (host->sandbox != NULL) {
        say_farewell(host);
    }
    return false;
}

/* On the way up. */

static bool step_launching(struct host *host)
{
    if (!life_is_wanted(host) || !host->taken) {
        errand_cancel(&host->operation);
        if (!host->operation.busy)
            life_abandon(host);
    } else if (host->operation.busy || host->transfer.busy) {
        return false;
    } else if (host->phase == HOST_NAMED) {
        launch_provision(host);
    } else if (host->phase == HOST_PROVISIONED) {
        launch_start(host);
    } else if (host->line.tunnel != NULL) {
        line_greet(host);
        if (host_is_due(host, host->transfer_ms))
            transfer_put(host);
    } else if (host_is_due(host, host->began_ms + DIAL_BACK_MS)) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        berth_fail(&err, BERTH_REASON_LAUNCH_FAILED,
                   "%s: berth-host did not dial back to %s within %d s; check --public-url",
                   host->order.provider->title, host->fleet->public_url, DIAL_BACK_MS / 1000);
        life_fail(host, &err);
    }
    return false;
}

/* With the work in it. */

static bool drain(struct host *host)
{
    line_close_ports(host);
    host->phase = HOST_DRAINING;
    return true;
}

/* Returns whether the sandbox has been given up, with no way or no reason to fetch its work. */
static bool give_up(struct host *host)
{
    bool is_anothers =
        host->claim_over ||
        (host->sandbox != NULL && !text_equal(host->sandbox->tenancy->uid, host->record.claim_uid));
    if (is_anothers) {
        life_abandon(host);
        return true;
    }
    line_reopen_door(host);
    if (!line_is_lost(host))
        return false;
    AUTO(mem_free)
    char *story = mem_format("its sandbox at %s was lost (it stopped answering)",
                             host->record.sandbox.provider);
    if (host->phase == HOST_RUNNING)
        tell_unready(host, BERTH_REASON_SANDBOX_EXITED, story);
    transfer_lose(host, story);
    life_abandon(host);
    return true;
}

/* Returns whether there is a reason for the sandbox to end, which its claim has then been told. */
static bool should_end(struct host *host)
{
    if (host->sandbox == NULL)
        return host->clearing && host->claim_stands;
    if (!life_is_wanted(host))
        return true;
    const struct berth_error *end = &host->line.end;
    if (host->line.state == HOST_STATE_ENDED)
        tell_unready(host, end->reason, end->message);
    else if (!text_equal(order_provider(host->sandbox)->name, host->record.sandbox.provider))
        tell_unready(host, BERTH_REASON_NOT_READY, "it is moving to another provider");
    else if (host->announced && host_is_due(host, host->record.replace_ms) &&
             host_is_due(host, host->began_ms + LEAST_RUN_MS))
        tell_unready(host, BERTH_REASON_NOT_READY,
                     "its sandbox is being replaced ahead of its cap");
    else
        return false;
    return true;
}

static void serve(struct host *host)
{
    if (line_open_ports(host, &host->failure) < 0) {
        drain(host);
        host_wake(host);
        return;
    }
    line_greet(host);
    if (host->line.state == HOST_STATE_READY && !host->announced) {
        host->announced = true;
        host->began_ms = actor_now(host->self);
        line_announce(host);
        host_wake(host);
    }
    if (host->fetcher.ask != 0 && host->line.tunnel != NULL && !host->transfer.busy)
        transfer_get(host);
}

static bool step_running(struct host *host)
{
    if (give_up(host))
        return true;
    if (should_end(host))
        return drain(host);
    if (host->sandbox != NULL && !host->taken && !host->operation.busy) {
        order_take(host);
        return true;
    }
    if (host->taken && host->line.door != NULL)
        serve(host);
    if (!host->operation.busy && !upkeep_sweep(host))
        upkeep_keep_alive(host);
    return false;
}

static bool step_draining(struct host *host)
{
    if (give_up(host))
        return true;
    if (!host->transfer.busy && host->line.tunnel != NULL && host_is_due(host, host->transfer_ms))
        transfer_get(host);
    if (!host->operation.busy)
        upkeep_keep_alive(host);
    return false;
}

bool life_step(struct host *host)
{
    static bool (*const steps[HOST_PHASE_COUNT])(struct host *) = {
        [HOST_VACANT] = step_vacant,         [HOST_NAMED] = step_launching,
        [HOST_PROVISIONED] = step_launching, [HOST_BOOTING] = step_launching,
        [HOST_RUNNING] = step_running,       [HOST_DRAINING] = step_draining,
    };
    /* Its host cannot reach this service, so the work waits for one that it can. */
    if (host->record.has_work && host->fleet->public_url == NULL)
        return false;
    if (host->fetcher.ask != 0 && !host->record.has_work)
        answer_fetcher(host);
    if (host->phase == HOST_VACANT && host->preparing && !life_is_wanted(host))
        errand_cancel(&host->operation);
    return steps[host->phase](host);
}
