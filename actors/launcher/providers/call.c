#include "actors/launcher/providers/call.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/base/backoff.h"
#include "runtime/web/transfer.h"

enum {
    TRIES = 4,
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 2000,
    LONGEST_RETRY_AFTER_S = 20,
};

struct provider_call {
    CURLM *multi;
    atomic_bool cancelled;
    int64_t retry_after_ms; /* What the latest answer asked for. */
};

struct provider_call *provider_call_new(void)
{
    struct provider_call *call = mem_zalloc(sizeof *call);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        (call->multi = curl_multi_init()) == NULL)
        abort();
    return call;
}

void provider_call_free(struct provider_call **call)
{
    if (*call != NULL)
        curl_multi_cleanup((*call)->multi);
    mem_free(call);
}

void provider_call_cancel(struct provider_call *call)
{
    atomic_store(&call->cancelled, true);
    curl_multi_wakeup(call->multi);
}

static int check_cancelled(struct provider_call *call, struct berth_error *err)
{
    if (atomic_load(&call->cancelled))
        return berth_fail(err, BERTH_REASON_CANCELLED, "no answer came in time");
    return 0;
}

const char *provider_setting(const char *variable, const char *fallback)
{
    const char *value = getenv(variable);
    return value != NULL && value[0] != '\0' ? value : fallback;
}

const char *provider_credential(const char *variable, struct berth_error *err)
{
    const char *value = provider_setting(variable, NULL);
    if (value == NULL)
        berth_fail(err, BERTH_REASON_MISSING_CREDENTIAL,
                   "%s is not set; set it in the environment of `berth serve`", variable);
    return value;
}

static int64_t now_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

static int sleep_for(struct provider_call *call, int64_t ms, struct berth_error *err)
{
    int64_t until = now_ms() + ms;
    for (int64_t left = ms; left > 0 && !atomic_load(&call->cancelled); left = until - now_ms())
        curl_multi_poll(call->multi, NULL, 0, (int)left, NULL);
    return check_cancelled(call, err);
}

int provider_pause(struct provider_call *call, unsigned round, struct berth_error *err)
{
    return sleep_for(call, backoff_ms(round + 1, FIRST_PAUSE_MS, LONGEST_PAUSE_MS), err);
}

int provider_perform(struct provider_call *call, struct transfer *transfer,
                     struct http_response *out, struct berth_error *err)
{
    CURLcode code = CURLE_FAILED_INIT;
    if (transfer->refusal.reason == NULL && !atomic_load(&call->cancelled) &&
        curl_multi_add_handle(call->multi, transfer->easy) == CURLM_OK) {
        int count;
        while (curl_multi_perform(call->multi, &count) == CURLM_OK && count > 0 &&
               !atomic_load(&call->cancelled))
            curl_multi_poll(call->multi, NULL, 0, LONGEST_PAUSE_MS, NULL);
        const CURLMsg *news = curl_multi_info_read(call->multi, &count);
        code = news != NULL ? news->data.result : code;
        curl_multi_remove_handle(call->multi, transfer->easy);
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
    call->retry_after_ms = 1000 * (seconds < 0                       ? 0
                                   : seconds < LONGEST_RETRY_AFTER_S ? seconds
                                                                     : LONGEST_RETRY_AFTER_S);
    if (code != CURLE_OK && check_cancelled(call, err) < 0)
        return -1;
    return transfer_outcome(transfer, code, out, err);
}

bool provider_retries(struct provider_call *call, unsigned round, bool repeatable,
                      struct berth_error *err)
{
    bool untouched = berth_error_is(err, BERTH_REASON_UNREACHABLE) ||
                     berth_error_is(err, BERTH_REASON_RATE_LIMITED);
    bool passing = berth_error_is(err, BERTH_REASON_PROVIDER_FAILED) ||
                   berth_error_is(err, BERTH_REASON_GONE) ||
                   berth_error_is(err, BERTH_REASON_TIMEOUT);
    if (round + 1 >= TRIES || !(untouched || (repeatable && passing)) ||
        sleep_for(call, call->retry_after_ms, NULL) < 0 || provider_pause(call, round, NULL) < 0)
        return false;
    berth_error_clear(err);
    return true;
}

/* What an error's body says, wherever the provider keeps that. The caller frees it. */
static char *quote(const struct buf *body)
{
    AUTO(json_drop) json_t *answer = json_parse(buf_text(body), body->length, NULL);
    const char *words = json_get_text(json_object_get(answer, "error"), "message");
    static const char *const keys[] = {"message", "detail", "error"};
    for (size_t i = 0; words == NULL && i < COUNT(keys); i++)
        words = json_get_text(answer, keys[i]);
    return provider_quote_text(words != NULL ? words : buf_text(body));
}

int provider_fail_status(const struct http_response *response, struct berth_error *err)
{
    static const struct meaning {
        int status;
        const char *reason, *words;
    } meanings[] = {
        {401, BERTH_REASON_UNAUTHENTICATED, "the credential was refused"},
        {402, BERTH_REASON_QUOTA, "the account's quota is used up"},
        {403, BERTH_REASON_UNAUTHENTICATED, "the account may not do that"},
        {404, BERTH_REASON_NOT_FOUND, "not found"},
        {409, BERTH_REASON_CONFLICT, "conflict"},
        {429, BERTH_REASON_RATE_LIMITED, "a rate limit or quota was reached"},
    };
    struct meaning meaning = {0, BERTH_REASON_PROVIDER_FAILED, "the provider failed"};
    if (response->status / 100 == 4)
        meaning = (struct meaning){0, BERTH_REASON_BAD_REQUEST, "the request was refused"};
    for (size_t i = 0; i < COUNT(meanings); i++)
        if (meanings[i].status == response->status)
            meaning = meanings[i];
    AUTO(mem_free) char *words = quote(&response->body);
    return berth_fail(err, meaning.reason, "%s (HTTP %d): %s", meaning.words, response->status,
                      words);
}

static int send_once(struct provider_call *call, const struct provider_request *request,
                     struct http_response *out, struct berth_error *err)
{
    struct web_request web = request->web;
    web.repeatable = request->repeatable;
    AUTO(buf_free) struct buf body = {0};
    if (request->json != NULL) {
        json_write(&body, request->json);
        web.body = body.data;
        web.body_length = body.length;
    }
    AUTO(transfer_close) struct transfer transfer = {0};
    transfer_open(&transfer, &web, false);
    if (request->json != NULL && http_header_get(web.headers, "Content-Type") == NULL)
        transfer.headers = curl_slist_append(transfer.headers, "Content-Type: application/json");

    AUTO(http_response_free) struct http_response response = {0};
    if (provider_perform(call, &transfer, &response, err) < 0)
        return -1;
    bool good = response.status / 100 == 2;
    for (size_t i = 0; i < COUNT(request->tolerated); i++)
        good |= response.status == request->tolerated[i];
    if (!good)
        return provider_fail_status(&response, err);
    if (out != NULL) {
        *out = response;
        response = (struct http_response){0};
    }
    return 0;
}

int provider_send(struct provider_call *call, const struct provider_request *request,
                  struct http_response *out, struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    for (unsigned round = 0; send_once(call, request, out, &cause) < 0; round++)
        if (!provider_retries(call, round, request->repeatable, &cause))
            return berth_fail_copy(err, &cause);
    return 0;
}

json_t *provider_decode(const struct http_response *response, struct berth_error *err)
{
    /* The body is not quoted: a good answer that was cut short may hold an access token. */
    json_t *answer = json_parse_with_nul(buf_text(&response->body), response->body.length, NULL);
    if (answer == NULL)
        berth_fail(err, BERTH_REASON_BAD_ANSWER,
                   "the answer is garbled: %zu bytes that are not JSON", response->body.length);
    return answer;
}

json_t *provider_fetch(struct provider_call *call, const struct provider_request *request,
                       struct berth_error *err)
{
    AUTO(http_response_free) struct http_response response = {0};
    if (provider_send(call, request, &response, err) < 0)
        return NULL;
    return provider_decode(&response, err);
}

const char *provider_need_text(const json_t *answer, const char *key, struct berth_error *err)
{
    const char *text = json_get_text(answer, key);
    if (text != NULL && text[0] != '\0')
        return text;
    berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: it has no %s", key);
    return NULL;
}
