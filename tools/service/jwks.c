#include "tools/service/jwks.h"

#include "actors/mint/mint.h"
#include "proto/omnia.h"
#include "tools/berth/places.h"
#include "tools/berth/serve.h"

int jwks_option_parse(const struct args *args, char **out, struct berth_error *err)
{
    const char *given = args_text(args, &jwks_flag, places_env(OMNIA_JWKS_VARIABLE));
    if (given == NULL || mint_jwks_is_remote(given)) {
        *out = mem_strdup(given);
        return 0;
    }
    if (mint_check_jwks_file(given, err) < 0)
        return -1;
    *out = places_absolute(given);
    return 0;
}
