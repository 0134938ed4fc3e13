#include "actors/launcher/providers/provider.h"

extern const struct provider daytona_provider;

const struct provider *const provider_registry[] = {
    &daytona_provider,
    NULL,
};
