/* The role reconciler, over any store: the control plane, and the hub that other roles join. It can
 * start and stop while its system goes on, as it does on a replica that wins and loses a lease:
 *
 *     uplink = uplink_spawn(system, &(struct uplink_options){ROLE_API, .process = replica});
 *     api.uplink = uplink;
 *     api.reconciler = uplink_address(system, uplink, RECONCILER_KIND, "main");
 *     api_spawn(system, &api);
 *
 *     Leading:    control = control_start(system, &options, err);
 *                 control_listen(control, &link, NULL, err);
 *                 uplink_lead_here(system, uplink);
 *     Following:  uplink_join(system, uplink, ROLE_API, &leaders_link, secret, err);
 *                 control_stop(control);
 *
 * Every function here blocks, so none is for an actor's thread. */
#pragma once

#include "actors/reconciler/plane.h"
#include "runtime/link/link.h"

struct control_options {
    struct plane plane; /* Copied, and given its `hub`. Its actors are the caller's. */
    bool reaps;         /* It has the role reaper too. */
    const char *secret; /* For pass.h. Copied. */
};

struct control;

/* Returns once the stored resources are in force. */
struct control *control_start(struct actor_system *system, const struct control_options *options,
                              struct berth_error *err);
/* Lets others join at one more URL. `port` is link_listen's. */
int control_listen(struct control *control, const struct link_options *options, uint16_t *port,
                   struct berth_error *err);
/* Ends its links and actors, waits for them, and frees it, before its system is freed. Launchers
 * are closed, and asked to destroy nothing. NULL is fine. */
void control_stop(struct control *control);
/* Frees one that has ended with its system, in place of that. NULL is fine. */
void control_free(struct control *control);
