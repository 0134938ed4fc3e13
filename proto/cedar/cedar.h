/* The Cedar policy language, with its ip, decimal and datetime extensions, and without schemas or
 * templates.
 *
 * Policies are compiled once. They never change, so threads may share them. */
#pragma once

#include "runtime/base/json.h"

enum {
    CEDAR_SOURCE_LIMIT = 1 << 20, /* Bytes of policies. */
    CEDAR_COST_LIMIT = 2000000,   /* Steps of one decision: an operation, or 64 bytes of data. */
};

struct cedar_policies;

/* Refuses as BadRequest, with "line 1, column 7: MESSAGE". Keeps none of its arguments. */
struct cedar_policies *cedar_compile(const char *text, size_t length, struct berth_error *err);
/* For AUTO(cedar_free). Skips NULL, and leaves it. */
void cedar_free(struct cedar_policies **policies);

/* In Cedar's JSON forms. They are read in place, and never changed. */
struct cedar_request {
    const json_t *principal, *action, *resource;
    const json_t *context, *entities; /* NULL for none. */
    /* The context is an outsider's data, in which `__entity` and `__extn` are ordinary keys. */
    bool plain_context;
};

/* The members of those names in an object, which it borrows. */
struct cedar_request cedar_request_of(const json_t *object);

struct cedar_answer {
    bool allow;
    const struct cedar_policy *forbid; /* The first that applies, or NULL. */
    /* Of the first policy that was skipped for an error, with its line and column. */
    struct berth_error fault;
};

/* Fills a zeroed answer. Fails as BadRequest for a request that Cedar cannot represent, and as
 * TooLarge past the limit on cost. */
int cedar_authorize(const struct cedar_policies *policies, const struct cedar_request *request,
                    struct cedar_answer *answer, struct berth_error *err);
void cedar_answer_free(struct cedar_answer *answer);

/* The text of a policy's `@name("text")`, or NULL. It lasts as long as the policies. */
const char *cedar_annotation(const struct cedar_policy *policy, const char *name);
