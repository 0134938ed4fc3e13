/* Any bytes as a request and as each kind of answer. A request that is accepted survives a trip. */
#include <assert.h>

#include "proto/api/error.h"
#include "proto/api/listing.h"
#include "proto/api/sandbox.h"
#include "runtime/base/text.h"
#include "tests/fuzz/fuzz.h"

static void as_request(const json_t *json)
{
    AUTO(acquire_request_free) struct acquire_request first = {0};
    if (acquire_request_decode(json, &first, NULL) < 0)
        return;
    json_t *again = acquire_request_encode(&first.key, &first.overrides, first.wait_ms);
    AUTO(acquire_request_free) struct acquire_request second = {0};
    int result = acquire_request_decode(again, &second, NULL);
    json_decref(again);
    assert(result == 0 && second.wait_ms == first.wait_ms);
    assert(text_equal(second.key.session, first.key.session));
    assert(overrides_equal(&second.overrides, &first.overrides));
}

static void as_answers(const json_t *json)
{
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    if (claim_grant_decode(json, &grant, NULL) == 0)
        json_decref(claim_grant_encode(&grant));
    AUTO(sync_report_free) struct sync_report report = {0};
    if (sync_report_decode(json, &report, NULL) == 0)
        json_decref(sync_report_encode(&report));
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    if (sandbox_listing_decode(json, &listing, NULL) == 0)
        sandbox_listing_find(&listing, "codegen", NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    api_error_decode(400, (const char *)data, size, &err);
    assert(err.reason != NULL && err.message != NULL);

    AUTO(json_drop) json_t *json = json_parse((const char *)data, size, NULL);
    as_request(json);
    as_answers(json);
    return 0;
}
