#include "actors/launcher/bwrap/bwrap.h"
#include "actors/launcher/gvisor/gvisor.h"
#include "actors/launcher/kept/kept.h"

const struct launcher *const launcher_registry[] = {
    &bwrap_launcher, &gvisor_launcher, &landlock_launcher, &none_launcher, NULL,
};
