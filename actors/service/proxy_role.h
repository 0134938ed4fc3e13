/* The role proxy. It parses what sandboxes send and holds their secrets, so it never shares a
 * process with the store. */
#pragma once

#include "actors/station/station.h"

/* Starts its actors in this process, which from then on cannot be traced or dumped. The caller then
 * joins as ROLE_PROXY. */
void proxy_role_start(struct actor_system *system, const struct station_options *options);

/* Keeps a child process in that role, which joins at `url` with a pass made from `secret`. The
 * child starts again with back-off, logs through this system, and ends with it. */
struct actor_ref proxy_child_spawn(struct actor_system *system, const char *program_dir,
                                   const char *url, const char *secret);

/* In that child: returns its pass, for the caller to free, and ties its life to its parent's. */
char *proxy_child_begin(struct berth_error *err);
