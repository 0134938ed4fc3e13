#include "actors/launcher/providers/provider.h"
#include "runtime/base/text.h"

extern const struct provider boxlite_provider;
extern const struct provider coreweave_provider;
extern const struct provider daytona_provider;
extern const struct provider e2b_provider;
extern const struct provider islo_provider;
extern const struct provider kubernetes_provider;
extern const struct provider modal_provider;
extern const struct provider openshell_provider;

const struct provider *const provider_registry[] = {
    &boxlite_provider,    &coreweave_provider, &daytona_provider,   &e2b_provider, &islo_provider,
    &kubernetes_provider, &modal_provider,     &openshell_provider, NULL,
};

const struct provider *provider_find(const char *name)
{
    for (size_t i = 0; provider_registry[i] != NULL; i++)
        if (text_equal(provider_registry[i]->name, name))
            return provider_registry[i];
    return NULL;
}
