#include "actors/api/tokens.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "actors/store/store.h"
#include "proto/api/fields.h"
#include "proto/digest.h"
#include "proto/resource/runtime.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "runtime/base/wall_clock.h"

#define TOKEN_PREFIX "berth_" /* For people and secret scanners to know it by. */

enum {
    TOKEN_BYTES = 32,
    DEFAULT_TTL_SECONDS = 24 * 3600,
    LONGEST_TTL_SECONDS = 3650 * 24 * 3600,
};

/* One that cannot be read has expired. */
struct token token_decode(const struct object *object)
{
    struct token token = {
        .namespace = json_get_text(object->spec, "namespace"),
        .runtime = json_get_text(object->spec, "runtime"),
    };
    if (token.namespace == NULL || token.runtime == NULL ||
        !timestamp_parse(json_get_text(object->spec, "expiresAt"), &token.expires_ms))
        token.expires_ms = 0;
    return token;
}

static char *name_of(const char *secret)
{
    return digest_hex(&secret, 1, DIGEST_DIGITS);
}

static void on_token_read(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    if (found->count == 0 || token_decode(found->items[0]).expires_ms <= wall_clock_ms()) {
        request_refuse(request, BERTH_REASON_UNAUTHENTICATED,
                       "the token is unknown, expired or revoked; the service's owner makes one "
                       "with `berth token --runtime NAME`");
        return;
    }
    request->token = object_hold(found->items[0]);
    request_authenticated(request);
}

void tokens_authenticate(struct api_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *value = http_header_get(request->http->headers, "Authorization");
    bool in_cluster = request_is_in_cluster(request);
    if (value == NULL || strncasecmp(value, scheme, strlen(scheme)) != 0) {
        request_refuse(request, BERTH_REASON_UNAUTHENTICATED,
                       "send a token, as \"Authorization: Bearer TOKEN\"; %s",
                       in_cluster
                           ? "a pod sends its ServiceAccount's"
                           : "the service's owner makes one with `berth token --runtime NAME`");
        return;
    }
    value += strlen(scheme);
    value += strspn(value, " ");
    if (in_cluster && !text_starts_with(value, TOKEN_PREFIX)) {
        accounts_authenticate(request, value);
        return;
    }
    AUTO(mem_free) char *name = name_of(value);
    request_store(request, store_read(KIND_TOKEN, "", name, NULL), on_token_read);
}

void handle_whoami(struct api_request *request)
{
    if (request->account != NULL) {
        accounts_identify(request);
        return;
    }
    if (request->token == NULL) {
        request_answer(request, 200,
                       json_pack("{s:b, s:o}", "owner", true, "contentRoot",
                                 json_text(request->api->options->content_root)));
        return;
    }
    struct token token = token_decode(request->token);
    request_answer(request, 200,
                   json_pack("{s:s, s:s, s:s, s:s}", "runtime", token.runtime, "namespace",
                             token.namespace, "subject", request->token->uid, "expiresAt",
                             timestamp_format(token.expires_ms).text));
}

/* Minting and revoking both begin with the runtime that the body names. */

static struct sandbox_key borrow_key(const json_t *body)
{
    const char *namespace = json_get_text(body, "namespace");
    return (struct sandbox_key){
        .namespace = (char *)(namespace != NULL ? namespace : BERTH_DEFAULT_NAME),
        .runtime = (char *)json_get_text(body, "runtime"),
    };
}

static void read_runtime(struct api_request *request, const struct field *fields,
                         request_step *next)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct sandbox_key key = borrow_key(request->body);
    if (fields_check(request->body, fields, &err) < 0 || sandbox_key_check(&key, &err) < 0)
        request_fail(request, &err);
    else
        request_store(request, store_read(KIND_RUNTIME, key.namespace, key.runtime, NULL), next);
}

static void refuse_runtime(struct api_request *request)
{
    const struct sandbox_key key = borrow_key(request->body);
    AUTO(berth_error_clear) struct berth_error err = {0};
    runtime_fail_unknown(key.namespace, key.runtime, &err);
    request_fail(request, &err);
}

static double ttl_seconds(const json_t *body)
{
    const json_t *ttl = json_object_get(body, "ttlSeconds");
    return json_is_number(ttl) ? json_number_value(ttl) : DEFAULT_TTL_SECONDS;
}

static void on_minted(struct api_request *request, void *reply)
{
    const struct store_objects *stored = reply;
    if (stored->outcomes[0] != STORE_CREATED) {
        refuse_runtime(request);
        return;
    }
    http_add_header(request->http, "Cache-Control", "no-store");
    request_answer(request, 201, mem_take(&request->result));
}

static void mint_for(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    if (found->count == 0) {
        refuse_runtime(request);
        return;
    }
    const struct object *runtime = found->items[0];
    int64_t ttl_ms = (int64_t)ceil(ttl_seconds(request->body) * 1000);
    struct timestamp_text expiry = timestamp_format(wall_clock_ms() + ttl_ms);
    AUTO(mem_free) char *random = random_hex(TOKEN_BYTES);
    AUTO(mem_free) char *secret = mem_format(TOKEN_PREFIX "%s", random);
    AUTO(mem_free) char *name = name_of(secret);

    json_t *token = object_skeleton(KIND_TOKEN, NULL, name);
    json_object_set_new(token, "spec",
                        json_pack("{s:s, s:s, s:s}", "namespace", runtime->namespace, "runtime",
                                  runtime->name, "expiresAt", expiry.text));
    object_set_owner(token, runtime);
    request->result = json_pack("{s:s, s:s}", "token", secret, "expiresAt", expiry.text);
    request_store(request, store_write_add(store_write(), STORE_CREATE, token), on_minted);
}

void handle_mint(struct api_request *request)
{
    static const struct field fields[] = {
        {"runtime", FIELD_TEXT, .required = true},
        {"namespace", .type = FIELD_TEXT},
        {"ttlSeconds", .type = FIELD_NUMBER},
        {0},
    };
    double ttl = ttl_seconds(request->body);
    if (ttl <= 0 || ttl > LONGEST_TTL_SECONDS)
        request_refuse(request, BERTH_REASON_BAD_REQUEST,
                       "\"ttlSeconds\" must be above 0 and at most %d, which is ten years",
                       LONGEST_TTL_SECONDS);
    else
        read_runtime(request, fields, mint_for);
}

static void on_revoked(struct api_request *request, void *reply)
{
    const struct store_objects *stored = reply;
    json_int_t count = 0;
    for (size_t i = 0; i < stored->count; i++)
        count += stored->outcomes[i] == STORE_DELETED;
    request_answer(request, 200, json_pack("{s:I}", "revoked", count));
}

static void revoke_all(struct api_request *request, void *reply)
{
    const struct store_objects *tokens = reply;
    void *write = store_write();
    for (size_t i = 0; i < tokens->count; i++)
        store_write_add(write, STORE_DELETE,
                        object_skeleton(KIND_TOKEN, NULL, tokens->items[i]->name));
    request_store(request, write, on_revoked);
}

static void revoke_for(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    if (found->count == 0)
        refuse_runtime(request);
    else
        request_store(request, store_read(KIND_TOKEN, NULL, NULL, found->items[0]->uid),
                      revoke_all);
}

void handle_revoke(struct api_request *request)
{
    static const struct field fields[] = {
        {"runtime", FIELD_TEXT, .required = true},
        {"namespace", .type = FIELD_TEXT},
        {0},
    };
    read_runtime(request, fields, revoke_for);
}
