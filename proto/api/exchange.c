#include "proto/api/exchange.h"

#include <string.h>

#include "proto/omnia.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

#define GRANT_TYPE "urn:ietf:params:oauth:grant-type:token-exchange"
#define TOKEN_TYPE(name) "urn:ietf:params:oauth:token-type:" name

static const char *const token_types[] = {TOKEN_TYPE("jwt"), TOKEN_TYPE("access_token"),
                                          TOKEN_TYPE("id_token"), NULL};

static const struct parameter {
    const char *name;
    bool required;
    const char *const *values; /* That it may have, up to a NULL; or NULL for any. */
} parameters[] = {
    {"grant_type", true, (const char *const[]){GRANT_TYPE, NULL}},
    {"subject_token", .required = true},
    {"subject_token_type", .values = token_types},
    {"requested_token_type", .values = token_types},
    {"audience", false,
     (const char *const[]){OMNIA_SANDBOX_AUDIENCE, OMNIA_SESSION_AUDIENCE, NULL}},
    {"runtime", .required = true},
    {"session", .required = true},
    {"namespace", .required = false},
};

json_t *exchange_request_encode(const struct exchange_request *request)
{
    json_t *json = sandbox_key_encode(&request->key);
    json_set_text(json, "grant_type", GRANT_TYPE);
    json_set_text(json, "subject_token", request->subject_token);
    json_set_text(json, "subject_token_type", TOKEN_TYPE("jwt"));
    json_set_text(json, "audience", request->audience);
    return json;
}

static json_t *read_form(const char *form, struct berth_error *err)
{
    AUTO(json_drop) json_t *json = json_object();
    for (size_t i = 0; i < COUNT(parameters); i++) {
        AUTO(mem_free) char *value = NULL;
        if (url_query_get(form, parameters[i].name, &value, err) < 0)
            return NULL;
        if (value != NULL &&
            json_object_set_new(json, parameters[i].name, json_string(value)) < 0) {
            berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is not UTF-8", parameters[i].name);
            return NULL;
        }
    }
    return mem_take(&json);
}

static const char *given(const json_t *json, const char *name)
{
    const char *value = json_get_text(json, name);
    return text_equal(value, "") ? NULL : value;
}

static int check(const json_t *json, const struct parameter *parameter, struct berth_error *err)
{
    const json_t *member = json_object_get(json, parameter->name);
    const char *value = given(json, parameter->name);
    if (member != NULL && !json_is_string(member) && !json_is_null(member))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s must be a string", parameter->name);
    if (value == NULL && parameter->required)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is required", parameter->name);
    if (value == NULL || parameter->values == NULL)
        return 0;
    for (const char *const *allowed = parameter->values; *allowed != NULL; allowed++) {
        if (text_equal(value, *allowed))
            return 0;
    }
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s cannot be \"%s\"; use %s", parameter->name,
                      value, parameter->values[0]);
}

int exchange_request_decode(const char *body, size_t length, struct exchange_request *out,
                            struct berth_error *err)
{
    AUTO(mem_free) char *text = mem_strndup(body, length);
    if (strlen(text) != length)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the body holds a NUL");
    bool is_json = text[strspn(text, " \t\r\n")] == '{';
    AUTO(json_drop) json_t *json = is_json ? json_parse(text, length, err) : read_form(text, err);
    if (json == NULL)
        return -1;
    for (size_t i = 0; i < COUNT(parameters); i++) {
        if (check(json, &parameters[i], err) < 0)
            return -1;
    }
    out->key.namespace = mem_strdup(given(json, "namespace"));
    out->key.runtime = mem_strdup(given(json, "runtime"));
    out->key.session = mem_strdup(given(json, "session"));
    out->subject_token = mem_strdup(given(json, "subject_token"));
    out->audience = mem_strdup(given(json, "audience"));
    return sandbox_key_check(&out->key, err);
}

void exchange_request_free(struct exchange_request *request)
{
    sandbox_key_free(&request->key);
    mem_free(&request->subject_token);
    mem_free(&request->audience);
}

json_t *exchange_answer_encode(const char *token, int64_t seconds_left)
{
    return json_pack("{s:s, s:s, s:s, s:I}", "access_token", token, "issued_token_type",
                     TOKEN_TYPE("jwt"), "token_type", "Bearer", "expires_in",
                     (json_int_t)seconds_left);
}

const char *exchange_answer_token(const json_t *json, struct berth_error *err)
{
    const char *token = json_get_text(json, "access_token");
    if (token == NULL)
        berth_fail(err, BERTH_REASON_INTERNAL, "the service's answer holds no token");
    return token;
}
