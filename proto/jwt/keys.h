/* Sets of RSA keys, as PEM and as a JSON Web Key Set (RFC 7517). */
#pragma once

#include <openssl/types.h>

#include "runtime/base/json.h"

enum {
    JWT_KEY_BITS = 2048, /* Of a new key, and the least of any. */
    JWT_KEY_LIMIT = 64,  /* Of a set. */
};

struct jwt_key {
    char *id; /* kid */
    EVP_PKEY *key;
};

/* The zero value is empty. A reader fills an empty set, which the caller frees in any case. */
struct jwt_keys {
    struct jwt_key *items;
    size_t count;
};

void jwt_keys_free(struct jwt_keys *keys);
const struct jwt_key *jwt_keys_find(const struct jwt_keys *keys, const char *id);

/* Appends a new private key. It takes a good part of a second. */
int jwt_key_generate_pem(struct buf *out, struct berth_error *err);
void jwt_key_write_pem(struct buf *out, const struct jwt_key *key);
/* One or more private keys. Each one's id is its thumbprint (RFC 7638). */
int jwt_keys_read_pem(const char *text, struct jwt_keys *out, struct berth_error *err);

/* The public halves. */
json_t *jwt_keys_encode(const struct jwt_keys *keys);
/* Keeps the keys that can verify RS256, and fails if there is none. */
int jwt_keys_decode(const json_t *jwks, struct jwt_keys *out, struct berth_error *err);
