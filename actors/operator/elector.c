#include "actors/operator/elector.h"

#include <stdlib.h>

#include "actors/kube/mirror.h"
#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/lease.h"
#include "runtime/base/text.h"

#define LEASE_API "coordination.k8s.io/v1"

enum {
    RETRY_MS = 250
};

struct word {
    struct message head;
    char *text;
};

static void word_clear(struct message *message)
{
    free(((struct word *)message)->text);
}

static const struct message_type announce_type = {"elector.announce", sizeof(struct word),
                                                  .clear = word_clear};
static const struct message_type report_type = {"elector.report", sizeof(struct word),
                                                .clear = word_clear};
const struct message_type elector_stand_type = {"elector.stand", .size = sizeof(struct message)};
const struct message_type elector_resign_type = {"elector.resign", .size = sizeof(struct message)};

void *elector_announce(const char *address)
{
    struct word *word = message_new(&announce_type);
    word->text = mem_strdup(address);
    return word;
}

void *elector_report(const char *what, const struct berth_error *err)
{
    struct word *word = message_new(&report_type);
    word->text = mem_format("%s: %s", what, err->message);
    return word;
}

struct elector {
    struct actor *self;
    const struct elector_options *options;
    struct kube_client *client;
    struct kube_mirror *mirror;
    struct candidate candidate;
    bool standing;
    char *address;
    bool unannounced;
    struct reply_to resigner; /* Waits for the Lease to be given up. */

    struct kube_call *call;
    int64_t began_ms, rest_ms; /* Of the latest write; and when the next may begin. */
    struct actor_timer timer;
    char *trouble;

    bool leading; /* These two are as last reported. */
    char *leader;
};

static void proceed(struct elector *elector);

static void call(struct elector *elector, enum kube_verb verb, json_t *body, kube_done_fn *done)
{
    AUTO(json_drop) json_t *owned = body;
    const struct kube_request request = {
        .verb = verb,
        .path = {LEASE_API, "leases", kube_cluster_namespace(elector->options->cluster),
                 .name = verb != KUBE_CREATE ? ELECTOR_LEASE : NULL},
        .body = owned,
        .unfenced = true,
        .timeout_ms = elector->options->duration_ms / 3,
    };
    elector->began_ms = kube_clock_ms();
    elector->call = kube_call_start(elector->client, &request, done, elector);
}

static void on_troubled(void *user, const struct berth_error *err)
{
    struct elector *elector = user;
    if (!text_equal(elector->trouble, err->reason))
        actor_log(elector->self, "the Lease %s/" ELECTOR_LEASE ": %s",
                  kube_cluster_namespace(elector->options->cluster), err->message);
    mem_set(&elector->trouble, err->reason);
}

static void on_looked(void *user, struct kube_answer *answer, const struct berth_error *err UNUSED)
{
    struct elector *elector = user;
    if (answer->json != NULL)
        kube_mirror_note(elector->mirror, answer->json);
    else if (answer->status == 404)
        kube_mirror_note_gone(elector->mirror, kube_cluster_namespace(elector->options->cluster),
                              ELECTOR_LEASE, kube_meta(elector->candidate.lease, "uid"));
    elector->call = NULL;
    proceed(elector);
}

static void on_written(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct elector *elector = user;
    if (err == NULL) {
        kube_mirror_note(elector->mirror, answer->json);
        if (elector->standing)
            candidate_stored(&elector->candidate, answer->json, elector->began_ms);
        mem_free(&elector->trouble);
        elector->call = NULL;
        proceed(elector);
        return;
    }
    if (answer->status != 409)
        on_troubled(elector, err);
    elector->rest_ms = kube_clock_ms() + RETRY_MS;
    call(elector, KUBE_GET, NULL, on_looked);
}

/* Ends a term whose time is up, moves the fence, and reports. */
static void take_stock(struct elector *elector, int64_t now_ms)
{
    struct candidate *candidate = &elector->candidate;
    if (now_ms >= candidate_term_ms(candidate) || !elector->standing)
        candidate->renewed_ms = 0;
    bool leading = candidate->renewed_ms != 0;
    if (elector->leading && !leading) {
        elector->standing = false;
        mem_free(&elector->address);
    }
    kube_cluster_allow_writes(elector->options->cluster, candidate_fence_ms(candidate));

    const char *leader = candidate_leaders_address(candidate);
    if (leading == elector->leading && text_equal(leader, elector->leader))
        return;
    if (leading || elector->leading)
        actor_log(elector->self, leading ? "this replica leads" : "this replica leads no longer");
    if (leader != NULL)
        actor_log(elector->self, "the leader is at %s", leader);
    elector->leading = leading;
    mem_set(&elector->leader, leader);
    actor_set_label(elector->self, leading ? "leading" : "following");
    elector->options->changed(elector->options->context, leading, leader);
}

static void give_up(struct elector *elector)
{
    json_t *released = candidate_release(&elector->candidate);
    if (released != NULL) {
        call(elector, KUBE_REPLACE, released, on_written);
        return;
    }
    actor_reply(elector->self, elector->resigner, NULL);
    elector->resigner = (struct reply_to){0};
}

static void stake_claim(struct elector *elector)
{
    json_t *lease = candidate_claim(&elector->candidate, ELECTOR_LEASE, elector->address,
                                    actor_now(elector->self));
    elector->unannounced = false;
    call(elector, kube_version(lease) != 0 ? KUBE_REPLACE : KUBE_CREATE, lease, on_written);
}

static int64_t next_write_ms(const struct elector *elector)
{
    bool resigning = elector->resigner.actor.id != 0;
    if (elector->call != NULL ||
        (!resigning && (!elector->standing || !kube_mirror_is_synced(elector->mirror))))
        return INT64_MAX;
    bool at_once = resigning || (elector->leading && elector->unannounced);
    int64_t due_ms = at_once ? 0 : candidate_due_ms(&elector->candidate);
    return due_ms > elector->rest_ms ? due_ms : elector->rest_ms;
}

static void on_timer(struct actor *self, struct actor_timer *timer UNUSED)
{
    proceed(actor_state(self));
}

static void proceed(struct elector *elector)
{
    int64_t now_ms = kube_clock_ms();
    take_stock(elector, now_ms);
    if (now_ms >= next_write_ms(elector))
        (elector->resigner.actor.id != 0 ? give_up : stake_claim)(elector);

    int64_t wake_ms = next_write_ms(elector);
    if (elector->leading && candidate_term_ms(&elector->candidate) < wake_ms)
        wake_ms = candidate_term_ms(&elector->candidate);
    if (wake_ms != INT64_MAX)
        actor_timer_start(elector->self, &elector->timer,
                          actor_now(elector->self) + wake_ms - now_ms, on_timer);
}

static void on_changed(void *user, const json_t *was UNUSED, const json_t *now)
{
    struct elector *elector = user;
    candidate_observe(&elector->candidate, now, kube_clock_ms());
    proceed(elector);
}

static void on_synced(void *user)
{
    proceed(user);
}

static void on_stand(struct actor *self, void *message UNUSED)
{
    struct elector *elector = actor_state(self);
    elector->standing = true;
    elector->resigner = (struct reply_to){0};
    proceed(elector);
}

static void on_announce(struct actor *self, void *message)
{
    struct elector *elector = actor_state(self);
    if (elector->leading)
        mem_set(&elector->address, ((struct word *)message)->text);
    elector->unannounced = true;
    proceed(elector);
}

static void on_report(struct actor *self, void *message)
{
    actor_log(self, "%s", ((struct word *)message)->text);
}

static void on_resign(struct actor *self, void *message)
{
    struct elector *elector = actor_state(self);
    elector->standing = false;
    elector->resigner = ((struct message *)message)->reply_to;
    proceed(elector);
}

static void start(struct actor *self, const void *args)
{
    static const struct kube_mirror_events events = {on_changed, on_synced, on_troubled};
    const struct elector_options *options = args;
    struct elector *elector = actor_state(self);
    *elector = (struct elector){
        .self = self,
        .options = options,
        .client = kube_client_new(actor_loop(self), options->cluster),
        .candidate = {.identity = options->identity, .duration_ms = options->duration_ms},
    };
    const struct kube_selection selection = {LEASE_API, "leases",
                                             kube_cluster_namespace(options->cluster),
                                             .fields = "metadata.name=" ELECTOR_LEASE};
    elector->mirror = kube_mirror_open(elector->client, &selection, &events, elector);
    actor_set_label(self, "following");
}

static void stop(struct actor *self)
{
    struct elector *elector = actor_state(self);
    kube_cluster_allow_writes(elector->options->cluster, 0);
    kube_mirror_close(elector->mirror);
    kube_client_close(elector->client);
    candidate_free(&elector->candidate);
    free(elector->address);
    free(elector->trouble);
    free(elector->leader);
}

static const struct actor_handler handlers[] = {
    {&elector_stand_type, on_stand},
    {&announce_type, on_announce},
    {&report_type, on_report},
    {&elector_resign_type, on_resign},
    {0},
};

static const struct actor_kind elector_kind = {
    .name = "elector",
    .state_size = sizeof(struct elector),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

/* On a thread of its own, so that no backlog elsewhere costs a leader its Lease. */
struct actor_ref elector_spawn(struct actor_system *system, const struct elector_options *options)
{
    const struct actor_options spawn = {ELECTOR_LEASE, ACTOR_OWN_THREAD, .args = (void *)options};
    return actor_system_spawn(system, &elector_kind, &spawn);
}
