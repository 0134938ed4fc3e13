/* The messages of call.h and request.h. */
#include <stdlib.h>

#include "actors/agent/request.h"
#include "proto/reasons.h"

static void request_clear(struct message *message)
{
    struct sandbox_request *request = (struct sandbox_request *)message;
    free(request->session);
    free(request->handle);
    overrides_free(&request->overrides);
    mount_free(&request->mount);
    person_free(&request->person);
}

static void granted_clear(struct message *message)
{
    claim_grant_free(&((struct sandbox_granted *)message)->grant);
}

static void synced_clear(struct message *message)
{
    struct sandbox_synced *synced = (struct sandbox_synced *)message;
    free(synced->claim);
    free(synced->synced_to);
    strlist_free(&synced->skipped);
}

static void logs_clear(struct message *message)
{
    buf_free(&((struct sandbox_logs *)message)->text);
}

static void refusals_clear(struct message *message)
{
    refusals_free(&((struct sandbox_refusals *)message)->refusals);
}

static void catalog_clear(struct message *message)
{
    json_decref(((struct sandbox_catalog *)message)->listing);
    json_decref(((struct sandbox_catalog *)message)->ports);
}

const struct message_type sandbox_request_type = {"sandbox.request", sizeof(struct sandbox_request),
                                                  .clear = request_clear};
const struct message_type sandbox_granted_type = {"sandbox.granted", sizeof(struct sandbox_granted),
                                                  .clear = granted_clear};
const struct message_type sandbox_synced_type = {"sandbox.synced", sizeof(struct sandbox_synced),
                                                 .clear = synced_clear};
const struct message_type sandbox_logs_type = {"sandbox.logs", sizeof(struct sandbox_logs),
                                               .clear = logs_clear};
const struct message_type sandbox_refusals_type = {
    "sandbox.refusals", sizeof(struct sandbox_refusals), .clear = refusals_clear};
const struct message_type sandbox_catalog_type = {"sandbox.catalog", sizeof(struct sandbox_catalog),
                                                  .clear = catalog_clear};

void request_refuse_unknown(struct actor *self, struct reply_to to, const char *session,
                            const char *handle)
{
    actor_refuse(
        self, to, BERTH_REASON_UNKNOWN_CLAIM,
        "the session \"%s\" holds no sandbox %s: it was released or reaped, or never acquired",
        session, handle);
}
