#include "actors/launcher/providers/e2b/reply.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base64.h"
#include "runtime/base/text.h"

#define CAP_WORDS "cannot be greater than "

enum {
    PREFIX_LENGTH = 5, /* The flags, and the length in network order. */
    FLAG_LAST = 2,
    HOUR_S = 60 * 60,
};

void envd_write_message(struct buf *out, const json_t *message)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, message);
    buf_add_char(out, 0);
    buf_add(out, &(uint32_t){htonl((uint32_t)text.length)}, sizeof(uint32_t));
    buf_add(out, text.data, text.length);
}

static int fail_garbled(const char *why, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: %s", why);
}

/* Returns 1 if the event is the command's end, and 0 for any other. */
static int read_event(const json_t *event, struct provider_result *result, struct berth_error *err)
{
    static const char *const streams[] = {"stdout", "stderr"};
    for (size_t i = 0; i < COUNT(streams); i++) {
        const char *piece = json_get_text(json_object_get(event, "data"), streams[i]);
        if (piece != NULL && !base64_decode(&result->output, piece))
            return fail_garbled("its output is not Base64", err);
    }
    const json_t *end = json_object_get(event, "end");
    if (!json_is_object(end))
        return 0;
    int64_t status = json_get_int(end, "exitCode", 0); /* Protobuf leaves a zero out. */
    if (status < INT32_MIN || status > INT32_MAX)
        return fail_garbled("its exit code is out of range", err);
    result->status = (int)status;
    return 1;
}

static int read_last(const json_t *last, bool ended, struct berth_error *err)
{
    const json_t *error = json_object_get(last, "error");
    if (!json_is_object(error))
        return ended ? 0 : fail_garbled("the command has no end", err);
    const char *words = json_get_text(error, "message");
    const char *code = json_get_text(error, "code");
    AUTO(mem_free) char *quoted = provider_quote_text(words != NULL ? words : code);
    bool late = text_equal(code, "deadline_exceeded");
    return berth_fail(err, late ? BERTH_REASON_TIMEOUT : BERTH_REASON_PROVIDER_FAILED,
                      "the command was not run to its end: %s", quoted);
}

int envd_read_run(const char *bytes, size_t length, struct provider_result *result,
                  struct berth_error *err)
{
    bool ended = false;
    while (length >= PREFIX_LENGTH) {
        uint32_t size;
        memcpy(&size, bytes + 1, sizeof size);
        size = ntohl(size);
        if ((bytes[0] != 0 && bytes[0] != FLAG_LAST) || size > length - PREFIX_LENGTH)
            break;
        AUTO(json_drop) json_t *message = json_parse(bytes + PREFIX_LENGTH, size, NULL);
        if (message == NULL)
            return fail_garbled("a message is not JSON", err);
        if (bytes[0] == FLAG_LAST)
            return read_last(message, ended, err);

        int outcome = read_event(json_object_get(message, "event"), result, err);
        if (outcome < 0)
            return -1;
        ended |= outcome > 0;
        bytes += PREFIX_LENGTH + size;
        length -= PREFIX_LENGTH + size;
    }
    return fail_garbled("it is not a whole Connect stream", err);
}

int64_t e2b_read_cap(const char *refusal)
{
    const char *words = strstr(refusal, CAP_WORDS);
    if (words == NULL)
        return 0;
    char *unit;
    long long hours = strtoll(words + strlen(CAP_WORDS), &unit, 10);
    return hours > 0 && hours <= INT32_MAX && text_starts_with(unit, " hour") ? hours * HOUR_S : 0;
}
