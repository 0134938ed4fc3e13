/* What the proxy decided: each goes to the audit log, and refusals to whoever uses the sandbox. */
#include "actors/agent/call.h"
#include "actors/audit/audit.h"
#include "actors/egress/state.h"
#include "actors/proxy/proxy.h"
#include "actors/station/protocol.h"
#include "proto/browser/refusal.h"
#include "proto/egress/reasons.h"
#include "proto/resource/secret_flag.h"
#include "runtime/actor/post.h"

enum {
    FLUSH_MS = 10 * 1000
};

static void note_refusal(struct egress *egress, const struct proxy_decision *decision)
{
    const struct berth_error *why = &decision->why;
    if (why->reason == NULL || why->message == NULL || berth_error_is(why, BERTH_REASON_GONE))
        return; /* The last is the sandbox's own doing. */
    const char *advice = "";
    if (berth_error_is(why, BERTH_REASON_SECRET_UNAVAILABLE))
        advice = connection_is_flag(decision->connection)
                     ? ", and give that flag again: a restart of the service forgets secrets"
                     : " with `berth describe connection`";
    AUTO(mem_free)
    char *line = egress->signed_in ? browser_refusal(why->reason, decision->host)
                                   : mem_format("%s: %s%s", why->reason, why->message, advice);
    refusals_add(&egress->refusals, line);
}

void decisions_record(struct actor *self, void *message)
{
    static const enum audit_verdict verdicts[] = {
        [PROXY_ALLOWED] = AUDIT_ALLOW,
        [PROXY_REFUSED] = AUDIT_DENY,
        [PROXY_FAILED] = AUDIT_FAIL,
        [PROXY_CUT] = AUDIT_CUT,
    };
    struct egress *egress = actor_state(self);
    const struct egress_args *args = egress->args;
    const struct proxy_decision *decision = message;
    note_refusal(egress, decision);
    if (args->links->plane->audit.id == 0) {
        actor_reply(self, decision->head.reply_to, NULL);
        return;
    }
    struct audit_record *record = audit_record_new(&(struct audit_entry){
        .time_ms = decision->time_ms,
        .kind = AUDIT_EGRESS,
        .verdict = verdicts[decision->verdict],
        .namespace = args->key.namespace,
        .runtime = args->key.runtime,
        .session = args->key.session,
        .handle = args->key.handle,
        .claim = args->claim,
        .user = egress->user,
        .host = decision->host,
        .method = decision->method,
        .path = decision->path,
        .connection = decision->connection,
        .credential = decision->credential,
        .reason = decision->why.reason,
        .message = decision->why.message,
    });
    record->head.reply_to = decision->head.reply_to; /* A slow log slows the proxy. */
    actor_send(self, args->links->plane->audit, record);
}

static void answer_first(struct actor *self)
{
    struct egress *egress = actor_state(self);
    struct message *request = message_queue_take(&egress->reports);
    struct sandbox_refusals *reply = message_new(&sandbox_refusals_type);
    reply->refusals = egress->refusals;
    egress->refusals = (struct refusals){0};
    actor_reply(self, request->reply_to, reply);
    message_free(request);
}

static void on_flushed(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err UNUSED)
{
    answer_first(self);
}

void decisions_report(struct actor *self, void *message UNUSED)
{
    struct egress *egress = actor_state(self);
    message_queue_add(&egress->reports, actor_keep(self));
    if (egress->line.id == 0)
        answer_first(self);
    else
        actor_ask_named(self, egress->line, STATION_KIND, STATION_NAME,
                        message_new(&station_flush_type), FLUSH_MS, on_flushed, NULL);
}

void decisions_stop(struct actor *self)
{
    struct egress *egress = actor_state(self);
    while (egress->reports.count > 0)
        answer_first(self);
    refusals_free(&egress->refusals);
}
