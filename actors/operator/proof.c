#include "actors/operator/proof.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "actors/kube/mirror.h"
#include "proto/kube/admission.h"
#include "proto/kube/meta.h"
#include "proto/reasons.h"

#define ADMISSION_API "admissionregistration.k8s.io/v1"

enum {
    START_MS = 60 * 1000,
    SKEW_MS = 10 * 1000, /* Allowed between this machine's clock and the API server's. */
};

/* Claims read the two times from their own threads. */
struct finding {
    struct kube_cluster *cluster;
    json_t *spec;
    _Atomic int64_t since_ms;   /* From kube_admission_since. */
    _Atomic int64_t settled_ms; /* By kube_clock_ms: when the margin after that has passed. */
};

struct proof {
    struct finding *finding;
    struct kube_client *client;
    struct kube_mirror *policies, *bindings;
    bool refused;
    struct reply_to starter;
    int64_t earliest_ms; /* While it looks through the bindings. */
};

static const struct message_type await_type = {"proof.await", .size = sizeof(struct message)};

static int vouch(void *context, const struct claim_record *claim, struct berth_error *err)
{
    struct finding *finding = context;
    return kube_admission_check(atomic_load(&finding->since_ms), claim->created_ms, err);
}

static int64_t delay_ms(void *context)
{
    struct finding *finding = context;
    return atomic_load(&finding->settled_ms) - kube_clock_ms();
}

static void consider(void *context, const json_t *binding)
{
    struct proof *proof = context;
    const char *name = json_string_value(kube_at(binding, "spec", "policyName"));
    const json_t *policy = name != NULL ? kube_mirror_get(proof->policies, NULL, name) : NULL;
    int64_t since_ms = kube_admission_since(proof->finding->spec, policy, binding);
    if (since_ms != 0 && (proof->earliest_ms == 0 || since_ms < proof->earliest_ms))
        proof->earliest_ms = since_ms;
}

static void review(void *self)
{
    struct proof *proof = actor_state(self);
    struct finding *finding = proof->finding;
    bool synced = kube_mirror_is_synced(proof->policies) && kube_mirror_is_synced(proof->bindings);
    if (!synced && !proof->refused)
        return;
    proof->earliest_ms = 0;
    kube_mirror_each(proof->bindings, consider, proof);

    bool changed = proof->earliest_ms != atomic_load(&finding->since_ms);
    if (changed && proof->earliest_ms + KUBE_ADMISSION_MARGIN_MS + SKEW_MS > actor_now(self))
        atomic_store(&finding->settled_ms, kube_clock_ms() + KUBE_ADMISSION_MARGIN_MS);
    atomic_store(&finding->since_ms, proof->earliest_ms);
    actor_set_label(self, proof->earliest_ms != 0 ? "guarded" : "unguarded");
    if (proof->earliest_ms == 0 && (changed || proof->starter.actor.id != 0))
        actor_log(self, "the chart's admission policy is not in force for this operator, so claims "
                        "with Connections, mounts or session workspaces fail");
    actor_reply(self, proof->starter, NULL);
    proof->starter = (struct reply_to){0};
}

static void on_changed(void *self, const json_t *was UNUSED, const json_t *now UNUSED)
{
    review(self);
}

/* A policy that cannot be watched proves nothing. */
static void on_troubled(void *self, const struct berth_error *err)
{
    struct proof *proof = actor_state(self);
    actor_log(self, "%s", err->message);
    proof->refused |=
        berth_error_is(err, BERTH_REASON_FORBIDDEN) || berth_error_is(err, BERTH_REASON_NOT_FOUND);
    review(self);
}

static void on_await(struct actor *self, void *message)
{
    ((struct proof *)actor_state(self))->starter = ((struct message *)message)->reply_to;
    review(self);
}

static void start(struct actor *self, const void *args)
{
    static const struct kube_mirror_events events = {on_changed, review, on_troubled};
    static const struct kube_selection policies = {ADMISSION_API,
                                                   .plural = "validatingadmissionpolicies"};
    static const struct kube_selection bindings = {ADMISSION_API,
                                                   .plural = "validatingadmissionpolicybindings"};
    struct proof *proof = actor_state(self);
    proof->finding = (struct finding *)args;
    proof->client = kube_client_new(actor_loop(self), proof->finding->cluster);
    proof->policies = kube_mirror_open(proof->client, &policies, &events, self);
    proof->bindings = kube_mirror_open(proof->client, &bindings, &events, self);
}

static void stop(struct actor *self)
{
    struct proof *proof = actor_state(self);
    kube_mirror_close(proof->policies);
    kube_mirror_close(proof->bindings);
    kube_client_close(proof->client);
}

static void finding_free(void *args)
{
    json_decref(((struct finding *)args)->spec);
    free(args);
}

static const struct actor_kind proof_kind = {
    .name = "proof",
    .state_size = sizeof(struct proof),
    .handlers = (const struct actor_handler[]){{&await_type, on_await}, {0}},
    .start = start,
    .stop = stop,
};

static char *own_username(struct kube_cluster *cluster, struct berth_error *err)
{
    const struct kube_path path = {"authentication.k8s.io/v1", .plural = "selfsubjectreviews"};
    AUTO(json_drop)
    json_t *body =
        json_pack("{s:s, s:s}", "apiVersion", path.api_version, "kind", "SelfSubjectReview");
    AUTO(json_drop) json_t *answer = NULL;
    const struct kube_request request = {KUBE_CREATE, path, .body = body, .unfenced = true};
    if (kube_fetch(cluster, &request, &answer, err) < 0)
        return NULL;
    const char *name = json_get_text(kube_at(answer, "status", "userInfo"), "username");
    return mem_strdup(name != NULL ? name : "");
}

int proof_start(struct actor_system *system, struct kube_cluster *cluster, struct provenance *out,
                struct berth_error *err)
{
    AUTO(mem_free) char *username = own_username(cluster, err);
    if (username == NULL)
        return berth_fail_context(err, "cannot ask Kubernetes who the operator is");
    struct finding *finding = mem_zalloc(sizeof *finding);
    finding->cluster = cluster;
    finding->spec = kube_admission_spec(username);
    *out = (struct provenance){.vouch = vouch, .delay_ms = delay_ms, .context = finding};

    const struct actor_options options = {"main", .args = finding, .free_args = finding_free};
    struct actor_ref proof = actor_system_spawn(system, &proof_kind, &options);
    if (actor_system_call(system, proof, message_new(&await_type), START_MS, NULL, err) < 0)
        return berth_fail_context(err, "cannot read the admission policies");
    return 0;
}
