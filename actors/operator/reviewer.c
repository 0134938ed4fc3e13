#include "actors/operator/reviewer.h"

#include <stdlib.h>
#include <string.h>

#include "actors/api/accounts.h"
#include "actors/kube/client.h"
#include "proto/digest.h"
#include "proto/reasons.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

#define ACCOUNT_PREFIX "system:serviceaccount:"

enum {
    ACCEPTED_MS = 10 * 1000,
    REFUSED_MS = 2 * 1000,
    MOST_VERDICTS = 8192,
    MOST_REVIEWS = 512,
    MOST_WAITERS = 4096, /* On one review. */
};

struct reviewer {
    struct actor *self;
    struct kube_client *client;
    struct map verdicts; /* By the token's digest, oldest first. */
    struct map reviews;  /* Under way; by the same. */
};

struct verdict {
    char *namespace, *name, *uid;
    struct berth_error refusal;
    int64_t until_ms;
};

struct review {
    struct reviewer *reviewer;
    const char *digest;
    bool for_berth;          /* It asks about our own audience, the API server's having failed. */
    struct message *waiters; /* Each is an account_review of the one token. */
    size_t waiter_count;
};

static void verdict_free(struct verdict *verdict)
{
    if (verdict == NULL)
        return;
    free(verdict->namespace);
    free(verdict->name);
    free(verdict->uid);
    berth_error_clear(&verdict->refusal);
    free(verdict);
}

static void pronounce(struct actor *self, struct reply_to to, const struct verdict *verdict)
{
    if (verdict->refusal.reason != NULL)
        actor_refuse_with(self, to, &verdict->refusal);
    else
        actor_reply(self, to, account_new(verdict->namespace, verdict->name, verdict->uid));
}

static void conclude(struct review *review, const struct verdict *verdict)
{
    for (struct message *waiter; (waiter = review->waiters) != NULL; message_free(waiter)) {
        review->waiters = waiter->next;
        pronounce(review->reviewer->self, waiter->reply_to, verdict);
    }
    free(map_remove(&review->reviewer->reviews, review->digest));
}

/* An authenticator that knows nothing of audiences names none, and has not checked ours. */
static bool is_accepted(const struct review *review, const json_t *status)
{
    AUTO(strlist_free) struct strlist audiences = {0};
    json_get_strlist(status, "audiences", &audiences);
    return json_get_bool(status, "authenticated", false) &&
           (!review->for_berth || strlist_has(&audiences, REVIEWER_AUDIENCE));
}

static void read_verdict(const struct review *review, const json_t *status, struct verdict *out)
{
    const json_t *user = json_object_get(status, "user");
    const char *username = json_get_text(user, "username");
    if (!is_accepted(review, status) || username == NULL) {
        berth_fail(&out->refusal, BERTH_REASON_UNAUTHENTICATED,
                   "Kubernetes does not accept the token; send a ServiceAccount's current one, for "
                   "the API server's audience or for \"" REVIEWER_AUDIENCE "\"");
        return;
    }
    const char *namespace =
        text_starts_with(username, ACCOUNT_PREFIX) ? username + strlen(ACCOUNT_PREFIX) : "";
    const char *colon = strchr(namespace, ':');
    if (colon == NULL) {
        berth_fail(&out->refusal, BERTH_REASON_FORBIDDEN,
                   "%s is not a ServiceAccount, so no runtime runs as it", username);
        return;
    }
    const char *uid = json_get_text(user, "uid");
    out->namespace = mem_strndup(namespace, (size_t)(colon - namespace));
    out->name = mem_strdup(colon + 1);
    out->uid = mem_strdup(uid != NULL ? uid : username);
}

static void remember(struct reviewer *reviewer, const char *digest, struct verdict *verdict)
{
    int64_t now_ms = actor_now(reviewer->self);
    verdict->until_ms = now_ms + (verdict->refusal.reason == NULL ? ACCEPTED_MS : REFUSED_MS);
    verdict_free(map_remove(&reviewer->verdicts, digest));
    map_each(entry, &reviewer->verdicts) {
        if (reviewer->verdicts.entries.count < MOST_VERDICTS &&
            ((struct verdict *)entry->value)->until_ms > now_ms)
            break;
        verdict_free(map_remove(&reviewer->verdicts, entry->key));
    }
    map_put(&reviewer->verdicts, digest, verdict);
}

static void ask_cluster(struct review *review);

static void on_reviewed(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct review *review = user;
    const json_t *status = json_object_get(answer->json, "status");
    if (err == NULL && !review->for_berth && !is_accepted(review, status)) {
        review->for_berth = true;
        ask_cluster(review);
        return;
    }
    struct verdict *verdict = mem_zalloc(sizeof *verdict);
    if (err != NULL) {
        berth_fail(&verdict->refusal, BERTH_REASON_OVERLOADED, "the token cannot be checked: %s",
                   err->message);
        conclude(review, verdict);
        verdict_free(verdict);
        return;
    }
    read_verdict(review, status, verdict);
    remember(review->reviewer, review->digest, verdict);
    conclude(review, verdict);
}

static void ask_cluster(struct review *review)
{
    const char *token = ((struct account_review *)review->waiters)->token;
    AUTO(json_drop)
    json_t *body = json_pack("{s:s, s:s, s:{s:o, s:o*}}", "apiVersion", "authentication.k8s.io/v1",
                             "kind", "TokenReview", "spec", "token", json_text(token), "audiences",
                             review->for_berth ? json_pack("[s]", REVIEWER_AUDIENCE) : NULL);
    const struct kube_request request = {KUBE_CREATE,
                                         {"authentication.k8s.io/v1", .plural = "tokenreviews"},
                                         .body = body,
                                         .unfenced = true};
    kube_call_start(review->reviewer->client, &request, on_reviewed, review);
}

static void on_review(struct actor *self, void *message)
{
    struct reviewer *reviewer = actor_state(self);
    struct account_review *request = message;
    AUTO(mem_free) char *digest = digest_hex(&(const char *){request->token}, 1, DIGEST_DIGITS);
    const struct verdict *verdict = map_get(&reviewer->verdicts, digest);
    if (verdict != NULL && verdict->until_ms > actor_now(self)) {
        pronounce(self, request->head.reply_to, verdict);
        return;
    }
    struct review *review = map_get(&reviewer->reviews, digest);
    if (review != NULL ? review->waiter_count == MOST_WAITERS
                       : reviewer->reviews.entries.count == MOST_REVIEWS) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_OVERLOADED,
                     "too many tokens are being checked; try again shortly");
        return;
    }
    if (review == NULL) {
        review = mem_zalloc(sizeof *review);
        review->reviewer = reviewer;
        review->digest = map_put(&reviewer->reviews, digest, review);
    }
    request->head.next = review->waiters;
    review->waiters = actor_keep(self);
    if (review->waiter_count++ == 0)
        ask_cluster(review);
}

static void start(struct actor *self, const void *cluster)
{
    struct reviewer *reviewer = actor_state(self);
    reviewer->self = self;
    reviewer->client = kube_client_new(actor_loop(self), (struct kube_cluster *)cluster);
}

static void stop(struct actor *self)
{
    struct reviewer *reviewer = actor_state(self);
    kube_client_close(reviewer->client);
    map_each(entry, &reviewer->reviews)
        conclude(entry->value, &(struct verdict){.refusal = {BERTH_REASON_OVERLOADED,
                                                             "the service is stopping"}});
    map_each(entry, &reviewer->verdicts)
        verdict_free(entry->value);
    map_free(&reviewer->reviews);
    map_free(&reviewer->verdicts);
}

static const struct actor_kind reviewer_kind = {
    .name = "reviewer",
    .state_size = sizeof(struct reviewer),
    .handlers = (const struct actor_handler[]){{&account_review_type, on_review}, {0}},
    .start = start,
    .stop = stop,
};

struct actor_ref reviewer_spawn(struct actor_system *system, struct kube_cluster *cluster)
{
    return actor_system_spawn(system, &reviewer_kind,
                              &(struct actor_options){"main", .args = cluster});
}
