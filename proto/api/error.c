#include "proto/api/error.h"

#include "runtime/base/text.h"

/* The first reason of each status is its usual one. */
static const struct {
    int status;
    const char *reason;
} statuses[] = {
    {400, BERTH_REASON_BAD_REQUEST},        {401, BERTH_REASON_UNAUTHENTICATED},
    {403, BERTH_REASON_FORBIDDEN},          {403, BERTH_REASON_SANDBOXES_DISABLED},
    {403, BERTH_REASON_MOUNT_NOT_GRANTED},  {403, BERTH_REASON_CONNECTIONS_NOT_GRANTED},
    {404, BERTH_REASON_NOT_FOUND},          {404, BERTH_REASON_UNKNOWN_RUNTIME},
    {404, BERTH_REASON_UNKNOWN_SANDBOX},    {404, BERTH_REASON_UNKNOWN_CLAIM},
    {405, BERTH_REASON_METHOD_NOT_ALLOWED}, {409, BERTH_REASON_CONFLICT},
    {409, BERTH_REASON_MOUNT_CONFLICT},     {413, BERTH_REASON_TOO_LARGE},
    {429, BERTH_REASON_MAX_PER_SESSION},    {429, BERTH_REASON_MAX_INSTANCES},
    {501, BERTH_REASON_UNSUPPORTED},        {502, BERTH_REASON_GONE},
    {502, BERTH_REASON_CLAIM_FAILED},       {503, BERTH_REASON_OVERLOADED},
    {503, BERTH_REASON_UNREACHABLE},        {504, BERTH_REASON_TIMEOUT},
};

int api_error_status(const char *reason)
{
    for (size_t i = 0; i < COUNT(statuses); i++)
        if (text_equal(statuses[i].reason, reason))
            return statuses[i].status;
    return 500;
}

static const char *usual_reason(int status)
{
    for (size_t i = 0; i < COUNT(statuses); i++)
        if (statuses[i].status == status)
            return statuses[i].reason;
    return BERTH_REASON_INTERNAL;
}

json_t *api_error_encode(const struct berth_error *err)
{
    return json_pack("{s:{s:o, s:o}}", "error", "reason", json_text(err->reason), "message",
                     json_text(err->message));
}

int api_error_decode(int status, const char *body, size_t length, struct berth_error *err)
{
    AUTO(json_drop) json_t *json = json_parse(body, length, NULL);
    const char *reason = json_get_text(json_object_get(json, "error"), "reason");
    const char *message = json_get_text(json_object_get(json, "error"), "message");
    if (reason != NULL && message != NULL)
        return berth_fail(err, reason, "%s", message);
    return berth_fail(err, usual_reason(status),
                      "the answer was HTTP %d, and not from berth; check the service's address",
                      status);
}

int api_answer_decode(int status, const char *body, size_t length, json_t **json,
                      struct berth_error *err)
{
    if (status < 200 || status > 299)
        return api_error_decode(status, body, length, err);
    AUTO(json_drop) json_t *value = length > 0 ? json_parse(body, length, NULL) : json_null();
    if (value == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL,
                          "the answer is not JSON, so not from berth; check the service's address");
    if (json != NULL)
        *json = mem_take(&value);
    return 0;
}
