/* --public-url and --public-ca: how sandboxes at remote providers reach the service. */
#pragma once

#include "actors/host/fleet.h"
#include "tools/berth/command.h"

/* The launchers of this build, with those flags. */
struct fleet *public_fleet_new(const struct args *args, struct berth_error *err);
