/* The routes that the mint serves. */
#include <math.h>
#include <string.h>

#include "actors/api/request.h"
#include "actors/mint/mint.h"
#include "proto/api/exchange.h"
#include "proto/api/fields.h"
#include "proto/limits.h"
#include "runtime/base/timestamp.h"

static void on_exchanged(struct api_request *request, void *reply)
{
    const struct mint_answer *minted = reply;
    http_add_header(request->http, "Cache-Control", "no-store");
    request_answer(request, 200,
                   exchange_answer_encode(minted->token, minted->expiry - minted->issued));
}

void handle_exchange(struct api_request *request)
{
    const struct buf *body = &request->http->body;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(exchange_request_free) struct exchange_request exchange = {0};
    if (exchange_request_decode(buf_text(body), body->length, &exchange, &err) < 0 ||
        request_confine(request, &exchange.key, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    struct mint_request *ask = mint_request_new(MINT_EXCHANGE);
    sandbox_key_copy(&ask->key, &exchange.key);
    ask->token = mem_take(&exchange.subject_token);
    ask->audience = mem_take(&exchange.audience);
    request_ask(request, request->api->mint, ask, on_exchanged);
}

static int read_stand_in(const json_t *body, struct mint_request *out, struct berth_error *err)
{
    static const struct field fields[] = {
        {"user", FIELD_TEXT, .required = true},
        {"role", FIELD_TEXT, .required = true},
        {"runtime", FIELD_TEXT, .required = true},
        {"namespace", .type = FIELD_TEXT},
        {"session", .type = FIELD_TEXT},
        {"ttlSeconds", .type = FIELD_NUMBER},
        {0},
    };
    if (fields_check(body, fields, err) < 0)
        return -1;
    out->key.namespace = mem_strdup(json_get_text(body, "namespace"));
    out->key.runtime = mem_strdup(json_get_text(body, "runtime"));
    out->key.session = mem_strdup(json_get_text(body, "session"));
    out->person.user = mem_strdup(json_get_text(body, "user"));
    out->person.role = workspace_role_by_name(json_get_text(body, "role"));

    const json_t *ttl = json_object_get(body, "ttlSeconds");
    double seconds = json_is_number(ttl) ? json_number_value(ttl) : DASHBOARD_TOKEN_SECONDS;
    if (seconds <= 0 || seconds > DELEGATION_LONGEST_SECONDS)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a person's token lasts for more than 0 seconds, and a day at most");
    out->lifetime = (int64_t)ceil(seconds);
    if (out->person.role == WORKSPACE_NO_ROLE)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the role is viewer, editor or owner");
    if (out->person.user[0] == '\0' || strlen(out->person.user) > LIMIT_USER)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a user has 1 to %d bytes", LIMIT_USER);
    return sandbox_key_check(&out->key, err);
}

static void on_stood_in(struct api_request *request, void *reply)
{
    const struct mint_answer *minted = reply;
    http_add_header(request->http, "Cache-Control", "no-store");
    request_answer(request, 201,
                   json_pack("{s:s, s:s}", "token", minted->token, "expiresAt",
                             timestamp_format(minted->expiry * 1000).text));
}

void handle_stand_in(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct mint_request *ask = mint_request_new(MINT_STAND_IN);
    if (read_stand_in(request->body, ask, &err) < 0 ||
        request_confine(request, &ask->key, &err) < 0) {
        message_free(ask);
        request_fail(request, &err);
        return;
    }
    request_ask(request, request->api->mint, ask, on_stood_in);
}

static void on_published(struct api_request *request, void *reply)
{
    request_answer(request, 200, mem_take(&((struct mint_answer *)reply)->jwks));
}

void handle_jwks(struct api_request *request)
{
    request_ask(request, request->api->mint, mint_request_new(MINT_PUBLISH), on_published);
}

void handle_rotate(struct api_request *request)
{
    request_ask(request, request->api->mint, mint_request_new(MINT_ROTATE), on_published);
}
