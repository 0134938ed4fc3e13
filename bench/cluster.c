/* berth-bench churn --kubeconfig FILE: how fast claims come and go in a cluster. */
#include <stdlib.h>

#include "actors/kube/client.h"
#include "bench/crowd.h"
#include "bench/history.h"
#include "bench/plain_client.h"
#include "bench/subject.h"
#include "proto/resource/object.h"
#include "proto/yaml/read.h"
#include "runtime/base/random.h"

static const char resources[] =
    "kind: SandboxClass\n"
    "metadata: {name: codegen}\n"
    "spec: {image: none, trusted: true}\n"
    "---\n"
    "kind: ToolRegistry\n"
    "metadata: {name: default}\n"
    "spec: {sandboxes: [{name: codegen, class: {name: codegen}, handlers: [{name: tools}]}]}\n"
    "---\n"
    "kind: AgentRuntime\n"
    "metadata: {name: default}\n"
    "spec: {sandbox: {}}\n";

/* The operator's claims and the plain client's each have a namespace, so that neither sees the
 * other's. */
struct trial {
    struct kube_cluster *cluster;
    char *served, *plain;
    char *group; /* Of this round's sessions. */
};

static json_t *call(const struct trial *trial, enum kube_verb verb, struct kube_path path,
                    json_t *body)
{
    AUTO(json_drop) json_t *owned = body;
    struct berth_error err = {0};
    json_t *answer = NULL;
    const struct kube_request request = {verb, path, .body = owned, .unfenced = true};
    if (kube_fetch(trial->cluster, &request, &answer, &err) < 0)
        bench_fail("%s: %s", path.plural, err.message);
    return answer;
}

static char *make_namespace(const struct trial *trial)
{
    AUTO(mem_free) char *mark = random_hex(4);
    char *name = mem_format("berth-bench-%s", mark);
    json_decref(call(trial, KUBE_CREATE, (struct kube_path){"v1", .plural = "namespaces"},
                     json_pack("{s:{s:s}}", "metadata", "name", name)));
    AUTO(json_drop) json_t *documents = yaml_read_trusted(resources);
    for (size_t i = 0; i < json_array_size(documents); i++) {
        json_t *resource = json_incref(json_array_get(documents, i));
        enum kind kind = KIND_CLASS;
        kind_by_name(json_get_text(resource, "kind"), &kind);
        json_set_text(resource, "apiVersion", BERTH_API_VERSION);
        const struct kube_path path = {BERTH_API_VERSION, kind_info(kind)->plural,
                                       .namespace = name};
        json_decref(call(trial, KUBE_CREATE, path, resource));
    }
    return name;
}

static void remove_namespace(const struct trial *trial, char *name)
{
    json_decref(
        call(trial, KUBE_DELETE, (struct kube_path){"v1", "namespaces", .name = name}, NULL));
    free(name);
}

static json_t *get(const struct trial *trial, enum kind kind, const char *namespace,
                   const char *name)
{
    return call(
        trial, KUBE_GET,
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
    AUTO(json_drop) json_t *before = call(trial, KUBE_GET, claims, NULL);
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
    struct berth_error err = {0};
    setenv("KUBECONFIG", bench->kubeconfig, true);
    struct trial trial = {.cluster = kube_cluster_open(&(struct kube_cluster_options){0}, &err)};
    if (trial.cluster == NULL)
        bench_fail("%s", err.message);
    trial.served = make_namespace(&trial);
    trial.plain = make_namespace(&trial);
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
    remove_namespace(&trial, trial.served);
    remove_namespace(&trial, trial.plain);
    kube_cluster_close(trial.cluster);
    report_add(&bench->report, &rate,
               "Acquire and release in a cluster, control plane alone, %d callers", CROWD_SIZE);
    report_add(&bench->report, &writes, "Writes from acquire to Bound, control plane alone");
}
