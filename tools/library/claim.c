#include "tools/library/claim.h"

#include <berth/service.h>

const char *berth_claim_name(const struct berth_claim *claim)
{
    return claim->name;
}

const char *berth_claim_namespace(const struct berth_claim *claim)
{
    return claim->key.namespace;
}

const char *berth_claim_runtime(const struct berth_claim *claim)
{
    return claim->key.runtime;
}

const char *berth_claim_session(const struct berth_claim *claim)
{
    return claim->key.session;
}

const char *berth_claim_handle(const struct berth_claim *claim)
{
    return claim->key.handle;
}

const char *berth_claim_phase(const struct berth_claim *claim)
{
    return claim->grant != NULL ? claim_phase_name(claim->grant->phase) : NULL;
}

size_t berth_claim_position(const struct berth_claim *claim)
{
    return claim->grant != NULL ? (size_t)claim->grant->position : 0;
}

const char *berth_claim_address(const struct berth_claim *claim, const char *port)
{
    bool bound = claim->grant != NULL && claim->grant->phase == CLAIM_BOUND;
    return bound ? addresses_find(&claim->grant->addresses, port) : NULL;
}

const char *berth_claim_synced_to(const struct berth_claim *claim)
{
    return claim->synced != NULL ? claim->synced->synced_to : NULL;
}

size_t berth_claim_skipped(const struct berth_claim *claim)
{
    return claim->synced != NULL ? claim->synced->skipped_count : 0;
}
