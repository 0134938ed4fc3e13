/* JSON Web Tokens (RFC 7519), signed with RS256 and nothing else. What is wrong with a token is an
 * Unauthenticated error, whose message goes on from "the token". */
#pragma once

#include "proto/jwt/keys.h"

enum {
    JWT_LENGTH_LIMIT = 16 << 10
};

/* A token that has been read, and is not yet to be believed. */
struct jwt {
    char *key_id;
    json_t *claims;
    struct buf signed_part, signature;
};

/* Fills a zeroed `out`, which the caller frees in any case. */
int jwt_read(const char *text, struct jwt *out, struct berth_error *err);
void jwt_free(struct jwt *jwt);

int jwt_verify(const struct jwt *jwt, const struct jwt_keys *keys, struct berth_error *err);
/* Needs `exp`, and heeds `nbf`, which alone may be off by `leeway`. */
int jwt_check_times(const json_t *claims, int64_t now, int64_t leeway, struct berth_error *err);
/* `exp` in whole seconds, as all times here are; 0 if there is none. */
int64_t jwt_expiry(const json_t *claims);
bool jwt_has_audience(const json_t *claims, const char *audience);

/* The caller frees it. */
char *jwt_sign(const json_t *claims, const struct jwt_key *key, struct berth_error *err);
