/* What the tokens of a delegation say, and how each follows from the one before:
 *
 *     a dashboard's JWT -> a session token -> a delegation token
 *
 * Signatures are not this file's concern. Times are in seconds, and refusals are as in jwt.h. */
#pragma once

#include "proto/api/sandbox.h"
#include "proto/delegation/person.h"

#define DELEGATION_ISSUER "berth"

enum {
    DASHBOARD_TOKEN_SECONDS = 300,
    DASHBOARD_LEEWAY_SECONDS = 30,
    DELEGATION_LONGEST_SECONDS = 24 * 3600,
};

bool claims_are_a_dashboards(const json_t *claims);
/* What a dashboard says of a person who uses the runtime that `key` names. */
json_t *claims_for_dashboard(const struct person *person, const struct sandbox_key *key,
                             int64_t now, int64_t lifetime);

/* The claims of the token that `subject` is exchanged for, by the runtime and session of `key`.
 * `workspace` is that runtime's. Without an `audience` it is the next token in the chain. */
json_t *claims_exchange(const json_t *subject, const struct sandbox_key *key, const char *workspace,
                        const char *audience, int64_t now, struct berth_error *err);

/* Checks that they are those of a delegation token for the runtime and session of `key`. */
int claims_check_delegation(const json_t *claims, const struct sandbox_key *key, int64_t now,
                            struct berth_error *err);
/* Of any token in the chain, once it is believed. Fills a zeroed `out`. */
void claims_read_person(const json_t *claims, struct person *out);
