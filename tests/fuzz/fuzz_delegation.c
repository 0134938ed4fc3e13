/* Tokens, key sets, exchanges and openings; and no mount's path leaves the content. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>

#include "proto/api/exchange.h"
#include "proto/api/opening.h"
#include "proto/delegation/claims.h"
#include "proto/jwt/jwt.h"
#include "proto/names.h"

static void check_claims(const json_t *claims)
{
    const struct sandbox_key key = {"default", "default", "s", NULL};
    AUTO(json_drop) json_t *minted = claims_exchange(claims, &key, "default", NULL, 1000, NULL);
    assert(minted == NULL || jwt_expiry(minted) <= jwt_expiry(claims));
    claims_check_delegation(claims, &key, 1000, NULL);
}

static void check_opening(const char *bytes, size_t length)
{
    AUTO(opening_free) struct opening opening = {0};
    if (opening_decode(bytes, length, &opening, NULL) < 0)
        return;
    for (size_t i = 0; i < opening.count; i++) {
        const struct mount_role role = {"role", .path = opening.declared[i].sandbox};
        AUTO(mem_free) char *path = mount_fill(&role, &opening.declared[i].mount.params, NULL);
        assert(path == NULL || (path_is_safe_relative(path) && !path_is_reserved(path)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    AUTO(mem_free) char *text = mem_strndup(bytes, size);
    AUTO(jwt_free) struct jwt jwt = {0};
    if (jwt_read(text, &jwt, NULL) == 0)
        check_claims(jwt.claims);

    AUTO(json_drop) json_t *json = json_parse(bytes, size, NULL);
    AUTO(jwt_keys_free) struct jwt_keys keys = {0};
    jwt_keys_decode(json, &keys, NULL);
    check_claims(json);

    AUTO(exchange_request_free) struct exchange_request exchange = {0};
    exchange_request_decode(bytes, size, &exchange, NULL);
    check_opening(bytes, size);
    return 0;
}
