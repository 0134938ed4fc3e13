/* berth-bench churn --kubeconfig FILE: how fast claims come and go in a cluster. */
#include "bench/crowd.h"
#include "bench/history.h"
#include "bench/namespace.h"
#include "bench/plain_client.h"
#include "bench/subject.h"
#include "proto/resource/object.h"

#define HOLLOW_CLASS "{image: none, trusted: true}"

/* The operator's claims and the plain client's each have a namespace, so that neither sees the
 * other's. */
struct trial {
    struct kube_cluster *cluster;
    char *served, *plain;
    char *group; /* Of this round's sessions. */
};

static json_t *get(const struct trial *trial, enum kind kind, const char *namespace,
                   const char *name)
{
    return cluster_call(
        trial->cluster, KUBE_GET,
        (struct kube_path){BERTH_API_VERSION, kind_info(kind)->plural, namespace, .name = name},
        NULL);
}

/* One of the operator's claims, as it would be in the plain client's namespace. */
static json_t *take_model(const struct trial *trial, const struct subject *subject)
{
    AUTO(caller_close) struct caller *caller = caller_open(subject->address);
    caller_enter(caller, trial->served);
    AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, "model", 0);
    json_t *model = get(trial, KIND_CLAIM, trial->served, grant.claim);
    caller_release(caller, "model", 0);

    AUTO(object_drop)
    const struct object *runtime =
        object_new(get(trial, KIND_RUNTIME, trial->plain, BERTH_DEFAULT_NAME), NULL);
    object_set_owner(model, runtime);
    json_set_text(json_object_get(model, "metadata"), "namespace", trial->plain);
    return model;
}

/* Makes a claim, and counts its writes until it is Bound. */
static double count_writes(const struct trial *trial, const struct subject *subject)
{
    const struct kube_path claims = {BERTH_API_VERSION, kind_info(KIND_CLAIM)->plural,
                                     .namespace = trial->served};
    AUTO(json_drop) json_t *before = cluster_call(trial->cluster, KUBE_GET, claims, NULL);
    AUTO(caller_close) struct caller *caller = caller_open(subject->address);
    caller_enter(caller, trial->served);
    AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, "counted", 0);
    size_t writes = history_until_bound(trial->cluster, claims, grant.claim,
                                        kube_meta(before, "resourceVersion"));
    caller_release(caller, "counted", 0);
    return (double)writes;
}

static void cycle(void *context, struct caller *caller, size_t number)
{
    const struct trial *trial = context;
    caller_enter(caller, trial->served);
    struct claim_grant grant = caller_acquire(caller, trial->group, number);
    claim_grant_free(&grant);
    caller_release(caller, trial->group, number);
}

void bench_cluster_churn(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct trial trial = {.cluster = cluster_open(bench)};
    trial.served = namespace_make(trial.cluster, HOLLOW_CLASS);
    trial.plain = namespace_make(trial.cluster, HOLLOW_CLASS);
    struct subject subject = subject_start_operator(trial.served);
    AUTO(json_drop) json_t *model = take_model(&trial, &subject);

    struct comparison rate = {"cluster-churn",       "per second",
                              TARGET_RATIO_AT_LEAST, 0.8,
                              .berth.name = "berth", .peers = {{.name = "plain client"}}};
    struct comparison writes = {"cluster-writes", "writes", TARGET_AT_MOST, 6,
                                .berth.name = "berth"};
    series_add(&writes.berth, count_writes(&trial, &subject));
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Churning claims in the cluster: round %zu of %zu", round, sizes->rounds);
        trial.group = mem_format("round-%zu", round);
        series_add(&rate.berth, crowd_run(subject.address, sizes->count, cycle, &trial));
        bench_pause();
        series_add(&rate.peers[0], plain_client_churn(trial.cluster, model, sizes->count));
        bench_pause();
        mem_free(&trial.group);
    }
    subject_stop(&subject);
    namespace_remove(trial.cluster, trial.served);
    namespace_remove(trial.cluster, trial.plain);
    kube_cluster_close(trial.cluster);
    report_add(&bench->report, &rate,
               "Acquire and release in a cluster, control plane alone, %d callers", CROWD_SIZE);
    report_add(&bench->report, &writes, "Writes from acquire to Bound, control plane alone");
}
