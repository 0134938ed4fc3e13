#include "actors/launcher/providers/rest.h"

#include <arpa/inet.h>
#include <assert.h>
#include <limits.h>
#include <string.h>

#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

enum {
    BOUNDARY_BYTES = 16
};

void rest_open(struct rest *rest, const char *url)
{
    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;
    buf_add(&rest->url, url, length);
}

void rest_close(struct rest *rest)
{
    buf_free(&rest->url);
    strlist_free(&rest->values);
}

void rest_add_header(struct rest *rest, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *value = mem_vformat(format, args);
    va_end(args);

    size_t index = rest->values.count;
    assert(index < REST_HEADER_LIMIT);
    strlist_add(&rest->values, value);
    rest->headers[index] = (struct http_header){name, rest->values.items[index]};
}

void rest_enter(struct rest *rest, const char *literal, const char *text)
{
    buf_add_text(&rest->url, literal);
    if (text != NULL)
        url_encode(&rest->url, text);
}

/* A request as call.h takes it, and what that points to. */
struct spelled {
    struct provider_request request;
    char *url;
    struct http_header headers[REST_HEADER_LIMIT + 2];
};

static void spelled_free(struct spelled *spelled)
{
    mem_free(&spelled->url);
}

static void spell(const struct rest *rest, const struct rest_request *request, struct spelled *out)
{
    out->url = mem_format("%s%s", buf_text(&rest->url), request->path != NULL ? request->path : "");
    memcpy(out->headers, rest->headers, sizeof rest->headers);
    out->request = (struct provider_request){
        .web = {.method = request->method,
                .url = out->url,
                .headers = out->headers,
                .timeout_ms = request->timeout_s * INT64_C(1000)},
        .json = request->json,
        .repeatable = request->repeatable || request->method == NULL,
        .tolerated = {request->tolerated},
    };
    if (request->body != NULL) {
        out->headers[rest->values.count] = (struct http_header){"Content-Type", request->type};
        out->request.web.body = buf_text(request->body);
        out->request.web.body_length = request->body->length;
    } else if (request->json == NULL && text_equal(request->method, "POST")) {
        /* Some load balancers refuse a POST that declares no length. */
        out->headers[rest->values.count] = (struct http_header){"Content-Length", "0"};
    }
}

int rest_send(const struct rest *rest, const struct rest_request *request,
              struct http_response *out, struct berth_error *err)
{
    AUTO(spelled_free) struct spelled spelled = {0};
    spell(rest, request, &spelled);
    return provider_send(rest->call, &spelled.request, out, err);
}

json_t *rest_fetch(const struct rest *rest, const struct rest_request *request,
                   struct berth_error *err)
{
    AUTO(spelled_free) struct spelled spelled = {0};
    spell(rest, request, &spelled);
    return provider_fetch(rest->call, &spelled.request, err);
}

int rest_tell(const struct rest *rest, const struct rest_request *request, struct berth_error *err)
{
    AUTO(http_response_free) struct http_response response = {0};
    if (rest_send(rest, request, &response, err) < 0)
        return -1;
    if (response.status == request->tolerated || response.body.length == 0)
        return 0;
    AUTO(json_drop) json_t *answer = provider_decode(&response, err);
    return answer != NULL ? 0 : -1;
}

int rest_delete(const struct rest *rest, const char *path, struct berth_error *err)
{
    struct rest_request request = {"DELETE", path, .repeatable = true, .tolerated = 404};
    AUTO(berth_error_clear) struct berth_error cause = {0};
    for (unsigned round = 0; rest_tell(rest, &request, &cause) < 0; round++)
        if (!berth_error_is(&cause, BERTH_REASON_CONFLICT) ||
            provider_pause(rest->call, round, NULL) < 0)
            return berth_fail_copy(err, &cause);
    return 0;
}

int rest_delete_found(const struct rest *rest, const json_t *list, const struct rest_search *search,
                      struct berth_error *err)
{
    if (!json_is_array(list))
        return berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: it has no list");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *each = json_array_get(list, i);
        if (!search->is_named(each, search->name))
            continue;
        const char *id = provider_need_text(each, search->id_key, err);
        if (id == NULL)
            return -1;
        AUTO(buf_free) struct buf path = {0};
        buf_add_char(&path, '/');
        url_encode(&path, id);
        if (rest_delete(rest, path.data, err) < 0)
            return -1;
    }
    return 0;
}

int rest_upload(const struct rest *rest, const struct rest_upload *upload, struct berth_error *err)
{
    AUTO(mem_free) char *boundary = random_hex(BOUNDARY_BYTES);
    AUTO(buf_free) struct buf body = {0};
    if (upload->text_field != NULL)
        buf_printf(&body, "--%s\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n",
                   boundary, upload->text_field, upload->text);
    buf_printf(&body,
               "--%s\r\nContent-Disposition: form-data; name=\"%s\"; filename=\"file\"\r\n"
               "Content-Type: application/octet-stream\r\n\r\n",
               boundary, upload->file_field);
    buf_add(&body, buf_text(upload->content), upload->content->length);
    buf_printf(&body, "\r\n--%s--\r\n", boundary);

    AUTO(mem_free) char *type = mem_format("multipart/form-data; boundary=%s", boundary);
    struct rest_request request = {"POST",
                                   upload->path,
                                   .body = &body,
                                   .type = type,
                                   .timeout_s = REST_SLOW_S,
                                   .repeatable = true};
    return rest_tell(rest, &request, err);
}

static bool is_among(const char *state, const char *const *states)
{
    while (*states != NULL && !text_equal(*states, state))
        states++;
    return *states != NULL;
}

/* 1 for a good state, and 0 for a passing one. */
static int judge(const json_t *answer, const struct rest_states *states, struct berth_error *err)
{
    const json_t *status =
        states->within != NULL ? json_object_get(answer, states->within) : answer;
    const char *state = provider_need_text(status, states->key, err);
    if (state == NULL)
        return -1;
    if (!is_among(state, states->bad))
        return is_among(state, states->good);

    const char *why = states->why_key != NULL ? json_get_text(status, states->why_key) : NULL;
    if (why == NULL || why[0] == '\0')
        return berth_fail(err, BERTH_REASON_PROVIDER_FAILED, "the %s's state is %s",
                          states->subject, state);
    AUTO(mem_free) char *words = provider_quote_text(why);
    return berth_fail(err, BERTH_REASON_PROVIDER_FAILED, "the %s's state is %s: %s",
                      states->subject, state, words);
}

json_t *rest_await(const struct rest *rest, const struct rest_states *states,
                   struct berth_error *err)
{
    for (unsigned round = 0;; round++) {
        AUTO(json_drop) json_t *answer = rest_fetch(rest, &(struct rest_request){0}, err);
        int verdict = answer != NULL ? judge(answer, states, err) : -1;
        if (verdict > 0)
            return json_incref(answer);
        if (verdict < 0 || provider_pause(rest->call, round, err) < 0)
            return NULL;
    }
}

void rest_lower_lifetime(struct provider_sandbox *sandbox, int64_t granted_s)
{
    if (granted_s > 0 && (sandbox->lifetime_s == 0 || granted_s < sandbox->lifetime_s))
        sandbox->lifetime_s = granted_s;
}

int rest_take_id(struct provider_sandbox *sandbox, const json_t *answer, const char *key,
                 struct berth_error *err)
{
    const char *id = answer != NULL ? provider_need_text(answer, key, err) : NULL;
    if (id == NULL)
        return -1;
    mem_set(&sandbox->id, id);
    return 0;
}

int rest_take_status(struct provider_result *result, const json_t *answer, const char *key,
                     struct berth_error *err)
{
    int64_t status = json_get_int(answer, key, INT64_MAX);
    if (status < INT_MIN || status > INT_MAX)
        return berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: it has no %s", key);
    result->status = (int)status;
    return 0;
}

void rest_take_output(struct provider_result *result, const json_t *answer, const char *key)
{
    const json_t *text = json_object_get(answer, key);
    if (json_is_string(text))
        buf_add(&result->output, json_string_value(text), json_string_length(text));
}

json_t *rest_words(const char *const *words)
{
    json_t *array = json_array();
    for (; *words != NULL; words++)
        json_array_append_new(array, json_text(*words));
    return array;
}

json_t *rest_env(const char *const *env)
{
    json_t *object = json_object();
    for (; env != NULL && *env != NULL; env++) {
        size_t length = strcspn(*env, "=");
        if ((*env)[length] == '=')
            json_object_setn_new(object, *env, length, json_text(*env + length + 1));
    }
    return object;
}

void rest_set_units(json_t *object, const char *key, int64_t amount, int64_t unit)
{
    if (amount > 0)
        json_object_set_new(object, key, json_integer((amount - 1) / unit + 1));
}

int rest_host_family(const char *host)
{
    struct in6_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return AF_INET;
    return inet_pton(AF_INET6, host, &address) == 1 ? AF_INET6 : AF_UNSPEC;
}

int rest_refuse_host(const struct endpoint *endpoint, const char *why, struct berth_error *err)
{
    AUTO(mem_free) char *where = endpoint_format(endpoint);
    return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                      "the network cannot be narrowed to %s: %s; use another address, or set "
                      "`provider: {openNetwork: true}` in the class",
                      where, why);
}
