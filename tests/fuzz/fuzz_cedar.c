/* The input is policies, and then after a NUL perhaps a request. A refusal says why, and a forbid
 * that always applies wins over whatever comes before it. */
#include <assert.h>
#include <string.h>

#include "proto/cedar/cedar.h"
#include "tests/fuzz/fuzz.h"

static json_t *plain_request(void)
{
    AUTO(json_drop) json_t *uid = json_pack("{s:s, s:s}", "type", "Action", "id", "a");
    return json_pack("{s:O, s:O, s:O, s:{s:i, s:s}}", "principal", uid, "action", uid, "resource",
                     uid, "context", "n", 1, "s", "text");
}

/* 1 to allow, 0 to deny, and -1 for a refusal. */
static int decide(const char *text, const json_t *json)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cedar_free) struct cedar_policies *policies = cedar_compile(text, strlen(text), &err);
    struct cedar_request request = cedar_request_of(json);
    AUTO(cedar_answer_free) struct cedar_answer answer = {0};
    bool refused = policies == NULL || cedar_authorize(policies, &request, &answer, &err) < 0;
    assert(refused == (err.reason != NULL));
    return refused ? -1 : answer.allow;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    size_t length = strlen(text);
    AUTO(json_drop)
    json_t *request = length < size ? json_parse_with_nul((const char *)data + length + 1,
                                                          size - length - 1, NULL)
                                    : plain_request();
    if (decide(text, request) < 0)
        return 0;
    AUTO(mem_free) char *stricter = mem_format("%s\nforbid(principal, action, resource);", text);
    assert(decide(stricter, request) == 0);
    return 0;
}
