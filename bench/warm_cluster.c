/* berth-bench churn --kubeconfig FILE: how soon a claim is Bound to a warm pod. The cluster's node
 * must be this machine, since the content volume is a directory here. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/kube/mirror.h"
#include "actors/service/files.h"
#include "bench/command.h"
#include "bench/namespace.h"
#include "bench/subject.h"
#include "bench/warm.h"
#include "proto/kube/health.h"
#include "proto/kubeapi/answer.h"

#define TEST_CLUSTERS_IMAGE "localhost/pause:test"

enum {
    MS = 1000,
    POOL_SIZE = 3,
    SETTLE_MS = 1500, /* For the pods of the turn before to end. */
    PEER_PATIENCE_MS = 120 * 1000,
};

struct trial {
    struct kube_cluster *cluster;
    const char *image;
    char *namespace, *content;
};

static struct kube_path volume_path(const char *name)
{
    return (struct kube_path){"v1", "persistentvolumes", .name = name};
}

/* clang-format off */
static void make_volume(const struct trial *trial)
{
    if (mkdir(trial->content, 0755) < 0)
        bench_fail("make %s: %s", trial->content, strerror(errno));
    json_t *volume = json_pack("{s:{s:s}, s:{s:[s], s:{s:s}, s:{s:s}, s:{s:s, s:s}}}",
                               "metadata", "name", trial->namespace,
                               "spec",
                                 "accessModes", "ReadWriteMany",
                                 "capacity", "storage", "1Gi",
                                 "hostPath", "path", trial->content,
                                 "claimRef", "namespace", trial->namespace, "name", "content");
    json_t *claim = json_pack("{s:{s:s}, s:{s:[s], s:s, s:s, s:{s:{s:s}}}}",
                              "metadata", "name", "content",
                              "spec",
                                "accessModes", "ReadWriteMany",
                                "storageClassName", "",
                                "volumeName", trial->namespace,
                                "resources", "requests", "storage", "1Gi");
    const struct kube_path claims = {"v1", "persistentvolumeclaims", .namespace = trial->namespace};
    json_decref(cluster_call(trial->cluster, KUBE_CREATE, volume_path(NULL), volume));
    json_decref(cluster_call(trial->cluster, KUBE_CREATE, claims, claim));
}

/* The quickest that there is: no volume, and no probe. */
static json_t *plain_deployment(const struct trial *trial, const char *name)
{
    json_t *pod = json_pack("{s:b, s:i, s:[{s:s, s:s}]}",
                            "automountServiceAccountToken", false,
                            "terminationGracePeriodSeconds", 0,
                            "containers", "name", "plain", "image", trial->image);
    return json_pack("{s:{s:s}, s:{s:{s:{s:s}}, s:{s:{s:{s:s}}, s:o}}}",
                     "metadata", "name", name,
                     "spec",
                       "selector", "matchLabels", "plain", name,
                       "template",
                         "metadata", "labels", "plain", name,
                         "spec", pod);
}
/* clang-format on */

/* The peer. */

struct vigil {
    bool synced, ready;
};

static void on_synced(void *user)
{
    ((struct vigil *)user)->synced = true;
}

static void on_changed(void *user, const json_t *was UNUSED, const json_t *now)
{
    ((struct vigil *)user)->ready |= now != NULL && kube_deployment_is_ready(now);
}

static void on_created(void *user UNUSED, struct kube_answer *answer UNUSED,
                       const struct berth_error *err)
{
    if (err != NULL)
        bench_fail("the plain Deployment: %s", err->message);
}

static void run_until(uv_loop_t *loop, const bool *done)
{
    for (double began = bench_seconds(); !*done; uv_run(loop, UV_RUN_ONCE))
        if ((bench_seconds() - began) * MS > PEER_PATIENCE_MS)
            bench_fail("the plain Deployment does not become ready");
}

static double time_deployment(const struct trial *trial, size_t round)
{
    static const struct kube_mirror_events events = {.changed = on_changed, .synced = on_synced};
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        bench_fail("cannot start an event loop");
    AUTO(mem_free) char *name = mem_format("plain-%zu", round);
    AUTO(mem_free) char *field = mem_format("metadata.name=%s", name);
    AUTO(json_drop) json_t *deployment = plain_deployment(trial, name);
    struct kube_path path = {"apps/v1", "deployments", .namespace = trial->namespace};
    const struct kube_selection selection = {path.api_version, path.plural, path.namespace,
                                             .fields = field};
    struct vigil vigil = {0};
    struct kube_client *client = kube_client_new(&loop, trial->cluster);
    struct kube_mirror *mirror = kube_mirror_open(client, &selection, &events, &vigil);
    run_until(&loop, &vigil.synced);

    double began = bench_seconds();
    kube_call_start(client,
                    &(struct kube_request){KUBE_CREATE, path, .body = deployment, .unfenced = true},
                    on_created, NULL);
    run_until(&loop, &vigil.ready);
    double seconds = bench_seconds() - began;

    kube_mirror_close(mirror);
    kube_client_close(client);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    path.name = name;
    json_decref(cluster_call(trial->cluster, KUBE_DELETE, path, NULL));
    return seconds;
}

/* berth. */

static struct subject start_operator(const struct bench *bench, const struct trial *trial)
{
    struct subject subject = subject_place("operator");
    setenv("BERTH_STATE", subject.state_dir, true);
    /* Its audit log follows its first line, and is not read. */
    char *const argv[] = {"bash",
                          "-c",
                          "exec \"$@\" > >(head -n 1; exec cat > /dev/null)",
                          "bash",
                          bench->berth,
                          "operator",
                          "--namespace",
                          trial->namespace,
                          "--watch-namespace",
                          trial->namespace,
                          "--content",
                          trial->content,
                          NULL};
    subject.pid = command_start(argv, -1);
    return subject;
}

/* Returns NULL; or why the pool does not fill, for the caller to free. */
static char *compare(struct bench *bench, const struct trial *trial, struct caller *caller,
                     struct comparison *warm)
{
    size_t number = 0;
    char *trouble = warm_await(caller, trial->namespace, number);
    for (size_t round = 1; round <= bench->sizes.rounds && trouble == NULL; round++) {
        bench_progress("Adopting warm pods: round %zu of %zu", round, bench->sizes.rounds);
        for (size_t i = 0; i < POOL_SIZE && trouble == NULL; i++) {
            uv_sleep(SETTLE_MS);
            double began = bench_seconds();
            AUTO(claim_grant_free)
            struct claim_grant grant = caller_acquire(caller, "warm", number);
            series_add(&warm->berth, (bench_seconds() - began) * MS);
            caller_release(caller, "warm", number++);
            trouble = warm_await(caller, trial->namespace, number);
        }
        uv_sleep(SETTLE_MS);
        series_add(&warm->peers[0], time_deployment(trial, round) * MS);
    }
    return trouble;
}

void bench_cluster_warm(struct bench *bench)
{
    const char *image = getenv("BERTH_BENCH_IMAGE");
    AUTO(mem_free) char *scratch = get_current_dir_name();
    AUTO(mem_free) char *content = mem_format("%s/content", scratch);
    struct trial trial = {cluster_open(bench), image != NULL ? image : TEST_CLUSTERS_IMAGE,
                          .content = content};
    AUTO(json_drop)
    json_t *spec = json_pack("{s:s, s:b, s:i, s:s}", "image", trial.image, "trusted", true, "warm",
                             POOL_SIZE, "startupTimeout", "1m");
    AUTO(mem_free) char *class = json_dumps(spec, 0);
    trial.namespace = namespace_make(trial.cluster, class);
    make_volume(&trial);
    struct subject subject = start_operator(bench, &trial);
    AUTO(caller_close) struct caller *caller = caller_open(subject.address);
    caller_enter(caller, trial.namespace);

    struct comparison warm = {"cluster-warm",        "ms",
                              TARGET_RATIO_AT_MOST,  0.05,
                              .berth.name = "berth", .peers = {{.name = "Deployment"}}};
    AUTO(mem_free) char *trouble = compare(bench, &trial, caller, &warm);
    subject_stop(&subject);
    json_decref(cluster_call(trial.cluster, KUBE_DELETE, volume_path(trial.namespace), NULL));
    namespace_remove(trial.cluster, trial.namespace);
    kube_cluster_close(trial.cluster);
    if (trouble != NULL)
        bench_fail("cluster-warm needs a node on this machine, and an image in $BERTH_BENCH_IMAGE "
                   "that keeps running; its pool has %s",
                   trouble);
    report_add(&bench->report, &warm, "Acquire in a cluster, from a warm pool");
}
