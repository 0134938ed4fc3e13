#include "actors/launcher/providers/grpc.h"

#include <string.h>

#include "actors/launcher/providers/quote.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/http/client.h"
#include "runtime/http/url.h"

enum {
    PREFIX_LENGTH = 5
};

void grpc_add_message(struct buf *body, const struct buf *message)
{
    buf_add_char(body, 0);
    for (int shift = 24; shift >= 0; shift -= 8)
        buf_add_char(body, (char)(message->length >> shift));
    buf_add(body, buf_text(message), message->length);
}

bool grpc_next_message(struct protobuf *body, struct protobuf *out)
{
    if (body->length < PREFIX_LENGTH || body->bytes[0] != 0)
        return false;
    struct protobuf message = {body->bytes + PREFIX_LENGTH, 0};
    for (size_t i = 1; i < PREFIX_LENGTH; i++)
        message.length = message.length << 8 | (unsigned char)body->bytes[i];
    size_t left = body->length - PREFIX_LENGTH;
    if (message.length > left || !protobuf_is_valid(message))
        return false;
    *out = message;
    *body = (struct protobuf){message.bytes + message.length, left - message.length};
    return true;
}

static const struct meaning {
    const char *status, *name, *reason, *words;
} meanings[] = {
    {"2", "UNKNOWN", BERTH_REASON_PROVIDER_FAILED, "the provider failed"},
    {"1", "CANCELLED", BERTH_REASON_GONE, "the provider dropped the call"},
    {"3", "INVALID_ARGUMENT", BERTH_REASON_BAD_REQUEST, "the request was refused"},
    {"4", "DEADLINE_EXCEEDED", BERTH_REASON_TIMEOUT, "the call timed out"},
    {"5", "NOT_FOUND", BERTH_REASON_NOT_FOUND, "not found"},
    {"6", "ALREADY_EXISTS", BERTH_REASON_CONFLICT, "conflict"},
    {"7", "PERMISSION_DENIED", BERTH_REASON_UNAUTHENTICATED, "the account may not do that"},
    {"8", "RESOURCE_EXHAUSTED", BERTH_REASON_RATE_LIMITED, "a rate limit or quota was reached"},
    {"9", "FAILED_PRECONDITION", BERTH_REASON_BAD_REQUEST, "the request was refused"},
    {"10", "ABORTED", BERTH_REASON_PROVIDER_FAILED, "the provider failed"},
    {"11", "OUT_OF_RANGE", BERTH_REASON_BAD_REQUEST, "the request was refused"},
    {"12", "UNIMPLEMENTED", BERTH_REASON_BAD_REQUEST, "the server has no such call"},
    {"13", "INTERNAL", BERTH_REASON_PROVIDER_FAILED, "the provider failed"},
    {"14", "UNAVAILABLE", BERTH_REASON_PROVIDER_FAILED, "the provider failed"},
    {"15", "DATA_LOSS", BERTH_REASON_PROVIDER_FAILED, "the provider failed"},
    {"16", "UNAUTHENTICATED", BERTH_REASON_UNAUTHENTICATED, "the credential was refused"},
};

static int fail_status(const char *status, const char *message, struct berth_error *err)
{
    const struct meaning *meaning = &meanings[0];
    for (size_t i = 0; i < COUNT(meanings); i++)
        if (text_equal(meanings[i].status, status))
            meaning = &meanings[i];
    AUTO(mem_free) char *decoded = url_decode(message, strlen(message));
    AUTO(mem_free) char *quote = provider_quote_text(decoded != NULL ? decoded : message);
    return berth_fail(err, meaning->reason, "%s (gRPC %s): %s", meaning->words, meaning->name,
                      quote);
}

int grpc_check_answer(const char *status, const char *message, struct protobuf body,
                      struct berth_error *err)
{
    if (status == NULL)
        return berth_fail(err, BERTH_REASON_GONE, "the answer ended without a gRPC status");
    if (!text_equal(status, "0"))
        return fail_status(status, message != NULL ? message : "", err);
    struct protobuf each;
    while (body.length > 0)
        if (!grpc_next_message(&body, &each))
            return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                              "the answer is garbled: %zu bytes that are not a message",
                              body.length);
    return 0;
}
