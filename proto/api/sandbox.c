#include "proto/api/sandbox.h"

void sandbox_key_copy(struct sandbox_key *to, const struct sandbox_key *from)
{
    to->namespace = mem_strdup(from->namespace);
    to->runtime = mem_strdup(from->runtime);
    to->session = mem_strdup(from->session);
    to->handle = mem_strdup(from->handle);
}

void sandbox_key_free(struct sandbox_key *key)
{
    mem_free(&key->namespace);
    mem_free(&key->runtime);
    mem_free(&key->session);
    mem_free(&key->handle);
}

void claim_grant_free(struct claim_grant *grant)
{
    mem_free(&grant->claim);
    mem_free(&grant->uid);
    addresses_free(&grant->addresses);
    mem_free(&grant->channel);
    mem_free(&grant->previous_work);
}
