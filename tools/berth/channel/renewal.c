#include "tools/berth/channel/renewal.h"

/* A failure is left to show itself: if the claim goes, so do its connections. */
static void renew(uv_work_t *call)
{
    const struct renewal *renewal = call->data;
    AUTO(berth_error_clear) struct berth_error ignored = {0};
    client_renew(renewal->client, renewal->key, &ignored);
}

static void on_renewed(uv_work_t *call, UNUSED int status)
{
    struct renewal *renewal = call->data;
    renewal->calling = false;
}

static void on_due(uv_timer_t *timer)
{
    struct renewal *renewal = timer->data;
    if (renewal->calling)
        return;
    if (renewal->users == 0)
        uv_timer_stop(timer);
    renewal->calling = true;
    uv_queue_work(timer->loop, &renewal->call, renew, on_renewed);
}

void renewal_init(struct renewal *renewal, uv_loop_t *loop, const struct client *client,
                  const struct sandbox_key *key)
{
    *renewal = (struct renewal){.call.data = renewal, .client = client, .key = key};
    uv_timer_init(loop, &renewal->timer);
    renewal->timer.data = renewal;
    uv_unref((uv_handle_t *)&renewal->timer);
}

void renewal_close(struct renewal *renewal)
{
    uv_close((uv_handle_t *)&renewal->timer, NULL);
}

void renewal_hold(struct renewal *renewal, int64_t idle_timeout_ms)
{
    renewal->users++;
    if (renewal_is_active(renewal))
        return;
    uint64_t period_ms = idle_timeout_ms >= 4 ? (uint64_t)idle_timeout_ms / 4 : 1;
    uv_timer_start(&renewal->timer, on_due, period_ms, period_ms);
}

void renewal_drop(struct renewal *renewal)
{
    renewal->users--;
}

bool renewal_is_active(const struct renewal *renewal)
{
    return uv_is_active((const uv_handle_t *)&renewal->timer) != 0;
}
