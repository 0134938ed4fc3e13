/* How a provider's operations wait: for an answer, or for time to pass. Every wait ends at once,
 * as Cancelled, when another thread cancels the call. */
#pragma once

#include "actors/launcher/providers/quote.h"
#include "proto/reasons.h"
#include "runtime/base/json.h"
#include "runtime/web/web.h"

struct provider_call;
struct transfer;

struct provider_call *provider_call_new(void);
void provider_call_free(struct provider_call **call);
void provider_call_cancel(struct provider_call *call); /* From any thread. */

/* The variable's value; or `fallback` if it is unset or empty. */
const char *provider_setting(const char *variable, const char *fallback);
/* The same, but fails as MissingCredential. */
const char *provider_credential(const char *variable, struct berth_error *err);

struct provider_request {
    struct web_request web;
    const json_t *json; /* In place of web.body; it brings its Content-Type. */
    /* Sending it twice does no harm, so it is tried again after a 5xx or a lost answer. Any request
     * is tried again after a 429, or if nothing was sent. */
    bool repeatable;
    int tolerated[3]; /* Statuses to return as if they were 2xx. */
};

/* On success the caller frees `out`, which may be NULL. An error quotes the provider's own words.
 * Reasons: Unauthenticated (401, 403), QuotaExceeded (402), NotFound, Conflict, RateLimited (429),
 * BadRequest (another 4xx), ProviderFailed (any other status), and those of runtime/web. */
int provider_send(struct provider_call *call, const struct provider_request *request,
                  struct http_response *out, struct berth_error *err);
/* The same for an answer in JSON, which it returns. One that is not fails as BadAnswer. */
json_t *provider_fetch(struct provider_call *call, const struct provider_request *request,
                       struct berth_error *err);
/* The JSON that provider_fetch makes of an answer. */
json_t *provider_decode(const struct http_response *response, struct berth_error *err);
/* The error that provider_send makes of an answer. */
int provider_fail_status(const struct http_response *response, struct berth_error *err);
/* A member that must be a string, and not empty. Fails as BadAnswer. */
const char *provider_need_text(const json_t *answer, const char *key, struct berth_error *err);

/* Sleeps between polls, for longer as `round` counts up from 0. The flow bounds the whole. */
int provider_pause(struct provider_call *call, unsigned round, struct berth_error *err);

/* For other protocols. Runs, once, a transfer that the caller has opened and may have adjusted,
 * and will close. Any status is a success; the caller then frees `out`. */
int provider_perform(struct provider_call *call, struct transfer *transfer,
                     struct http_response *out, struct berth_error *err);
/* Whether to try again after the failure `err` of try number `round`, from 0. If so, it has waited
 * and cleared `err`. */
bool provider_retries(struct provider_call *call, unsigned round, bool repeatable,
                      struct berth_error *err);
