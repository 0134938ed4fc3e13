/* The service's end of one berth-spawner process. The rules of runtime/io/stream.h hold. */
#pragma once

#include "actors/launcher/local/local.h"
#include "proto/spawn/spawn.h"

struct link;

struct link_events {
    void (*message)(void *user, const struct spawn_message *message);
    /* The spawner has gone. `why` is the last thing that it printed, if anything. */
    void (*lost)(void *user, const char *why);
};

/* Starts a spawner. Messages may be sent at once. Fails as LaunchFailed. */
struct link *local_link_open(uv_loop_t *loop, const struct launcher *launcher,
                             const struct launcher_env *env, const struct link_events *events,
                             void *user, struct berth_error *err);
void local_link_send(struct link *link, const struct spawn_message *message);
/* The spawner then ends its sandboxes and exits. The loop stays alive until it has. */
void local_link_close(struct link *link);

/* Runs a spawner that has nothing to do but sweep. Blocks. */
void local_link_sweep(const struct launcher *launcher, const struct launcher_env *env);
