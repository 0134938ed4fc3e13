#include "proto/jwt/keys.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base64.h"
#include "runtime/base/text.h"

enum {
    LONGEST_NUMBER = 2048 /* Bytes. */
};

void jwt_keys_free(struct jwt_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        free(keys->items[i].id);
        EVP_PKEY_free(keys->items[i].key);
    }
    free(keys->items);
    *keys = (struct jwt_keys){0};
}

const struct jwt_key *jwt_keys_find(const struct jwt_keys *keys, const char *id)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (text_equal(keys->items[i].id, id))
            return &keys->items[i];
    }
    return NULL;
}

static char *number_text(const EVP_PKEY *key, const char *name)
{
    BIGNUM *number = NULL;
    AUTO(buf_free) struct buf text = {0};
    if (EVP_PKEY_get_bn_param(key, name, &number) == 1) {
        AUTO(mem_free) unsigned char *bytes = mem_zalloc((size_t)BN_num_bytes(number) + 1);
        base64url_encode(&text, bytes, (size_t)BN_bn2bin(number, bytes));
    }
    BN_free(number);
    return mem_strdup(buf_text(&text));
}

/* The members that a thumbprint covers, in its order. */
static json_t *public_members(const EVP_PKEY *key)
{
    AUTO(mem_free) char *exponent = number_text(key, OSSL_PKEY_PARAM_RSA_E);
    AUTO(mem_free) char *modulus = number_text(key, OSSL_PKEY_PARAM_RSA_N);
    return json_pack("{s:s, s:s, s:s}", "e", exponent, "kty", "RSA", "n", modulus);
}

static char *thumbprint(const EVP_PKEY *key)
{
    AUTO(json_drop) json_t *members = public_members(key);
    AUTO(buf_free) struct buf text = {0};
    AUTO(buf_free) struct buf id = {0};
    unsigned char digest[SHA256_DIGEST_LENGTH];
    json_write(&text, members);
    SHA256((const unsigned char *)text.data, text.length, digest);
    base64url_encode(&id, digest, sizeof digest);
    return buf_take(&id);
}

/* Takes `key`, which may be NULL. Returns whether it is one to keep. */
static bool add(struct jwt_keys *keys, EVP_PKEY *key, const char *id)
{
    if (key == NULL || !EVP_PKEY_is_a(key, "RSA") || EVP_PKEY_get_bits(key) < JWT_KEY_BITS) {
        EVP_PKEY_free(key);
        ERR_clear_error();
        return false;
    }
    keys->items = mem_resize(keys->items, keys->count + 1, sizeof *keys->items);
    keys->items[keys->count++] =
        (struct jwt_key){id != NULL ? mem_strdup(id) : thumbprint(key), key};
    return true;
}

void jwt_key_write_pem(struct buf *out, const struct jwt_key *key)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *text = NULL;
    PEM_write_bio_PrivateKey(memory, key->key, NULL, NULL, 0, NULL, NULL);
    long length = BIO_get_mem_data(memory, &text);
    buf_add(out, text, (size_t)length);
    BIO_free(memory);
}

int jwt_key_generate_pem(struct buf *out, struct berth_error *err)
{
    const struct jwt_key made = {.key = EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)JWT_KEY_BITS)};
    if (made.key == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "OpenSSL cannot make an RSA key");
    jwt_key_write_pem(out, &made);
    EVP_PKEY_free(made.key);
    return 0;
}

int jwt_keys_read_pem(const char *text, struct jwt_keys *out, struct berth_error *err)
{
    static const char begin[] = "-----BEGIN ";
    bool valid = strstr(text, begin) != NULL;
    for (const char *at = text; valid && (at = strstr(at, begin)) != NULL; at++) {
        BIO *memory = BIO_new_mem_buf(at, -1);
        valid = out->count < JWT_KEY_LIMIT &&
                add(out, PEM_read_bio_PrivateKey(memory, NULL, NULL, ""), NULL);
        BIO_free(memory);
    }
    if (valid)
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "expected 1 to %d private RSA keys of at least %d bits, in PEM with no "
                      "passphrase",
                      JWT_KEY_LIMIT, JWT_KEY_BITS);
}

json_t *jwt_keys_encode(const struct jwt_keys *keys)
{
    json_t *list = json_array();
    for (size_t i = 0; i < keys->count; i++) {
        json_t *jwk = public_members(keys->items[i].key);
        json_set_text(jwk, "alg", "RS256");
        json_set_text(jwk, "use", "sig");
        json_set_text(jwk, "kid", keys->items[i].id);
        json_array_append_new(list, jwk);
    }
    return json_pack("{s:o}", "keys", list);
}

static BIGNUM *read_number(const json_t *jwk, const char *name)
{
    const char *text = json_get_text(jwk, name);
    AUTO(buf_free) struct buf bytes = {0};
    if (text == NULL || !base64url_decode(&bytes, text) || bytes.length > LONGEST_NUMBER)
        return NULL;
    return BN_bin2bn((const unsigned char *)buf_text(&bytes), (int)bytes.length, NULL);
}

static EVP_PKEY *make_public_key(const BIGNUM *modulus, const BIGNUM *exponent)
{
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    OSSL_PARAM *params = OSSL_PARAM_BLD_to_param(builder);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;
    if (params != NULL && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, params);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(params);
    OSSL_PARAM_BLD_free(builder);
    return key;
}

/* With an exponent of 1, anybody could sign. */
static EVP_PKEY *read_public_key(const json_t *jwk)
{
    BIGNUM *modulus = read_number(jwk, "n");
    BIGNUM *exponent = read_number(jwk, "e");
    bool sound = modulus != NULL && exponent != NULL && BN_is_odd(exponent) && !BN_is_one(exponent);
    EVP_PKEY *key = sound ? make_public_key(modulus, exponent) : NULL;
    BN_free(modulus);
    BN_free(exponent);
    return key;
}

static bool is_absent_or(const json_t *jwk, const char *name, const char *value)
{
    return json_object_get(jwk, name) == NULL || text_equal(json_get_text(jwk, name), value);
}

int jwt_keys_decode(const json_t *jwks, struct jwt_keys *out, struct berth_error *err)
{
    const json_t *list = json_object_get(jwks, "keys");
    if (json_array_size(list) > JWT_KEY_LIMIT)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "it has more than %d keys", JWT_KEY_LIMIT);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *jwk = json_array_get(list, i);
        if (text_equal(json_get_text(jwk, "kty"), "RSA") && is_absent_or(jwk, "use", "sig") &&
            is_absent_or(jwk, "alg", "RS256"))
            add(out, read_public_key(jwk), json_get_text(jwk, "kid"));
    }
    if (out->count == 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "its \"keys\" hold no RS256 key of at least %d bits", JWT_KEY_BITS);
    return 0;
}
