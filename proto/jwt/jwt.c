#include "proto/jwt/jwt.h"

#include <math.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base64.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

#define ALGORITHM "RS256"
#define LAST_SECOND 253402300799.0 /* Of the year 9999. */

static int refuse(const char *why, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_UNAUTHENTICATED, "%s", why);
}

static json_t *read_part(const char *text)
{
    AUTO(buf_free) struct buf bytes = {0};
    if (text == NULL || !base64url_decode(&bytes, text))
        return NULL;
    AUTO(json_drop) json_t *json = json_parse(buf_text(&bytes), bytes.length, NULL);
    return json_is_object(json) ? mem_take(&json) : NULL;
}

int jwt_read(const char *text, struct jwt *out, struct berth_error *err)
{
    if (strlen(text) > JWT_LENGTH_LIMIT)
        return refuse("is longer than 16 KiB", err);
    AUTO(mem_free) char *parts = mem_strdup(text);
    char *rest = parts;
    AUTO(json_drop) json_t *header = read_part(strsep(&rest, "."));
    out->claims = read_part(strsep(&rest, "."));
    if (header == NULL || out->claims == NULL || rest == NULL)
        return refuse("is not a JWT", err);
    if (!text_equal(json_get_text(header, "alg"), ALGORITHM))
        return refuse("is not signed with " ALGORITHM, err);
    if (json_object_get(header, "crit") != NULL)
        return refuse("has a \"crit\" header, which berth does not know", err);
    if (!base64url_decode(&out->signature, rest))
        return refuse("has a malformed signature", err);

    buf_add(&out->signed_part, text, (size_t)(rest - parts) - 1);
    out->key_id = mem_strdup(json_get_text(header, "kid"));
    return out->key_id != NULL ? 0 : refuse("names no key in \"kid\"", err);
}

void jwt_free(struct jwt *jwt)
{
    mem_free(&jwt->key_id);
    json_drop(&jwt->claims);
    buf_free(&jwt->signed_part);
    buf_free(&jwt->signature);
}

static const unsigned char *bytes_of(const struct buf *buf)
{
    return (const unsigned char *)buf_text(buf);
}

int jwt_verify(const struct jwt *jwt, const struct jwt_keys *keys, struct berth_error *err)
{
    const struct jwt_key *key = jwt_keys_find(keys, jwt->key_id);
    if (key == NULL)
        return refuse("is signed with a key that berth does not know", err);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool valid = EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key->key) == 1 &&
                 EVP_DigestVerify(context, bytes_of(&jwt->signature), jwt->signature.length,
                                  bytes_of(&jwt->signed_part), jwt->signed_part.length) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error();
    return valid ? 0 : refuse("has a wrong signature", err);
}

static int64_t read_time(const json_t *claims, const char *name)
{
    return (int64_t)fmax(0, fmin(json_number_value(json_object_get(claims, name)), LAST_SECOND));
}

int64_t jwt_expiry(const json_t *claims)
{
    return read_time(claims, "exp");
}

int jwt_check_times(const json_t *claims, int64_t now, int64_t leeway, struct berth_error *err)
{
    const json_t *not_before = json_object_get(claims, "nbf");
    if (!json_is_number(json_object_get(claims, "exp")))
        return refuse("has no \"exp\"", err);
    if (now >= jwt_expiry(claims))
        return berth_fail(err, BERTH_REASON_UNAUTHENTICATED, "expired at %s",
                          timestamp_format_seconds(jwt_expiry(claims) * 1000).text);
    if (not_before != NULL &&
        (!json_is_number(not_before) || now + leeway < read_time(claims, "nbf")))
        return refuse("is not valid yet", err);
    return 0;
}

bool jwt_has_audience(const json_t *claims, const char *audience)
{
    AUTO(strlist_free) struct strlist audiences = {0};
    json_get_strlist(claims, "aud", &audiences);
    return text_equal(json_get_text(claims, "aud"), audience) || strlist_has(&audiences, audience);
}

static void add_part(struct buf *token, const json_t *json)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, json);
    base64url_encode(token, text.data, text.length);
}

char *jwt_sign(const json_t *claims, const struct jwt_key *key, struct berth_error *err)
{
    AUTO(json_drop)
    json_t *header = json_pack("{s:s, s:s, s:s}", "alg", ALGORITHM, "typ", "JWT", "kid", key->id);
    AUTO(buf_free) struct buf token = {0};
    add_part(&token, header);
    buf_add_char(&token, '.');
    add_part(&token, claims);

    size_t length = (size_t)EVP_PKEY_get_size(key->key);
    AUTO(mem_free) unsigned char *signature = mem_zalloc(length);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key->key) == 1 &&
                EVP_DigestSign(context, signature, &length, bytes_of(&token), token.length) == 1;
    EVP_MD_CTX_free(context);
    if (!done) {
        berth_fail(err, BERTH_REASON_INTERNAL, "OpenSSL cannot sign with the key %s", key->id);
        return NULL;
    }
    buf_add_char(&token, '.');
    base64url_encode(&token, signature, length);
    return buf_take(&token);
}
