/* The mint: it exchanges a dashboard's word about a person for berth's own, and later checks that.
 *
 * Each process with an API has one. The signing keys are made at first need and kept in the store,
 * which it reads for every request, so replicas agree and a rotation holds at once. */
#pragma once

#include "proto/delegation/claims.h"
#include "runtime/actor/system.h"

struct mint_options {
    struct actor_ref store;
    const char *jwks; /* The dashboard's keys: a URL, an absolute path, or NULL. */
};

/* `options` is copied, and what it points to must outlive the system. */
struct actor_ref mint_spawn(struct actor *parent, const struct mint_options *options);
/* Whether a `jwks` is a URL. */
bool mint_jwks_is_remote(const char *jwks);
/* Checks that a `jwks` file can be used. Blocks. */
int mint_check_jwks_file(const char *path, struct berth_error *err);

enum mint_verb {
    MINT_EXCHANGE, /* `token` for the next in its chain, or for one with `audience`. */
    MINT_IDENTIFY, /* The person that `token`, a delegation token, shows. */
    MINT_STAND_IN, /* A dashboard's token for `person`, that lasts for `lifetime`. */
    MINT_PUBLISH,  /* The public keys. */
    MINT_ROTATE,   /* The same, after putting a new key before the one that signed until now. */
};

/* Answered by a `mint_answer`. A token that cannot be exchanged is refused as Unauthenticated; one
 * that identifies nobody is answered with a doubt. */
struct mint_request {
    struct message head;
    enum mint_verb verb;
    struct sandbox_key key;
    char *token, *audience;
    struct person person;
    int64_t lifetime; /* Seconds. */
};
extern const struct message_type mint_request_type;

struct mint_request *mint_request_new(enum mint_verb verb);

struct mint_answer {
    struct message head;
    char *token;
    int64_t issued, expiry; /* Seconds, by the wall clock. */
    struct person person;
    json_t *jwks;
};
extern const struct message_type mint_answer_type;
