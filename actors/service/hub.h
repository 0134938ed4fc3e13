/* The reconciler's end of every link. It admits the processes that join, each to what its pass
 * allows (rights.c), and lets only one hold the role reaper or proxy, or one claim's proxy.
 *
 * It passes on the posts (runtime/actor/post.h) for the reaper, wherever that runs. */
#pragma once

#include "runtime/link/link.h"

/* `own_roles` are held by this process's actors, so no other may join as one of them. */
struct actor_ref hub_spawn(struct actor_system *system, unsigned own_roles);

/* As link_listen, with the hub as the owner. `secret` must outlive the listener. */
struct actor_ref hub_listen(struct actor_system *system, struct actor_ref hub,
                            const struct link_options *options, const char *secret, uint16_t *port,
                            struct berth_error *err);

/* To the hub: asks for a `link_up` for each connection, present and future, until the watcher
 * stops. Its `role` is the pass's subject. Post to the peer by way of its `connection`. */
void *hub_watch(struct actor_ref watcher);
