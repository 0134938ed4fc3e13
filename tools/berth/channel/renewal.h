/* Keeps a claim from being reaped while it is in use. It never keeps its loop running. */
#pragma once

#include <uv.h>

#include "tools/berth/client.h"

struct renewal {
    uv_timer_t timer;
    uv_work_t call;
    bool calling;
    const struct client *client;
    const struct sandbox_key *key;
    size_t users;
};

/* It, `client` and `key` must last until the loop has stopped after renewal_close. */
void renewal_init(struct renewal *renewal, uv_loop_t *loop, const struct client *client,
                  const struct sandbox_key *key);
void renewal_close(struct renewal *renewal);

/* Renews every quarter of the idle timeout while anybody holds it, and once more after that. */
void renewal_hold(struct renewal *renewal, int64_t idle_timeout_ms);
void renewal_drop(struct renewal *renewal);
/* Whether the claim was used lately enough that it cannot have been reaped. */
bool renewal_is_active(const struct renewal *renewal);
