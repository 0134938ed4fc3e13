#include "actors/launcher/providers/provider.h"

const struct provider *const provider_registry[] = {
    NULL,
};
