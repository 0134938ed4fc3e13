/* The launchers of the remote providers, and the hosts that they share.
 *
 * Each such claim has a host actor. It is a child of the launchers' driver, on whose thread all of
 * this runs: a launcher's call only notes what is wanted, and wakes the host. */
#pragma once

#include "actors/launcher/launcher.h"

struct fleet_options {
    const char *public_url; /* Where hosts dial. With NULL, the providers refuse every class. */
    const char *public_ca;  /* PEM that they trust there, or NULL for their image's authorities. */
};

/* Copies the options. The service's `env.fleet` must be the result, which outlasts the service. */
struct fleet *fleet_new(const struct launcher *const *locals, const struct fleet_options *options);
void fleet_free(struct fleet **fleet);

/* `locals`, and then a launcher for each provider, ending in NULL. */
const struct launcher *const *fleet_launchers(const struct fleet *fleet);
