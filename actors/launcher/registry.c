#include "actors/launcher/bwrap/bwrap.h"

const struct berth_launcher *const launcher_registry[] = {
    &bwrap_launcher,
    NULL,
};
