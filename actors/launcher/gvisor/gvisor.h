/* The `gvisor` launcher: all that `bwrap` gives, with gVisor's kernel between it and the sandbox.
 */
#pragma once

#include "actors/launcher/launcher.h"

/* On the sandbox's loopback, above the ports that the kernel hands out. */
enum {
    GVISOR_CHANNEL_PORT = 61000,
    GVISOR_SERVER_PORT = 61001
};

extern const struct launcher gvisor_launcher;
