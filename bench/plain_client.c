#include "bench/plain_client.h"

#include "actors/kube/client.h"
#include "bench/bench.h"
#include "bench/crowd.h"
#include "proto/kubeapi/stored.h"

enum step {
    CREATE,
    PROVISIONING,
    BOUND,
    REAPING,
    UNGUARD,
    DELETE,
    STEP_COUNT
};

struct run {
    struct kube_client *client;
    const json_t *model;
    size_t begun, count, lanes;
};

/* One claim after another. */
struct lane {
    struct run *run;
    enum step step;
};

static json_t *new_claim(struct run *run)
{
    AUTO(mem_free) char *name = mem_format("plain-%zu", run->begun++);
    AUTO(json_drop) json_t *claim = object_skeleton(KIND_CLAIM, NULL, name);
    const json_t *metadata = json_object_get(run->model, "metadata");
    json_object_set(json_object_get(claim, "metadata"), "ownerReferences",
                    json_object_get(metadata, "ownerReferences"));
    json_object_set(claim, "spec", json_object_get(run->model, "spec"));
    return stored_encode(KIND_CLAIM, claim);
}

static json_t *in_phase(const struct run *run, const json_t *claim, const char *phase)
{
    json_t *status = json_deep_copy(json_object_get(run->model, "status"));
    json_set_text(status, "phase", phase);
    json_t *changed = json_deep_copy(claim);
    json_object_set_new(changed, "status", status);
    return changed;
}

static json_t *body_for(struct lane *lane, const json_t *claim)
{
    static const char *const phases[STEP_COUNT] = {
        [PROVISIONING] = "Provisioning", [BOUND] = "Bound", [REAPING] = "Reaping"};
    if (lane->step == CREATE)
        return new_claim(lane->run);
    if (lane->step == UNGUARD)
        return stored_finalizer_patch(claim, false);
    return lane->step != DELETE ? in_phase(lane->run, claim, phases[lane->step]) : NULL;
}

static void take_step(struct lane *lane, const json_t *claim);

static void on_written(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct lane *lane = user;
    if (err != NULL)
        bench_fail("the plain client: %s", err->message);
    lane->step = (lane->step + 1) % STEP_COUNT;
    take_step(lane, answer->json);
}

static void take_step(struct lane *lane, const json_t *claim)
{
    static const enum kube_verb verbs[STEP_COUNT] = {
        [CREATE] = KUBE_CREATE,   [PROVISIONING] = KUBE_REPLACE, [BOUND] = KUBE_REPLACE,
        [REAPING] = KUBE_REPLACE, [UNGUARD] = KUBE_MERGE,        [DELETE] = KUBE_DELETE,
    };
    struct run *run = lane->run;
    if (lane->step == CREATE && run->begun == run->count) {
        if (--run->lanes == 0)
            kube_client_close(run->client);
        return;
    }
    AUTO(json_drop) json_t *body = body_for(lane, claim);
    const struct kube_request request = {
        .verb = verbs[lane->step],
        .path = {BERTH_API_VERSION, kind_info(KIND_CLAIM)->plural,
                 kube_meta(run->model, "namespace"),
                 lane->step != CREATE ? kube_meta(claim, "name") : NULL,
                 verbs[lane->step] == KUBE_REPLACE ? "status" : NULL},
        .body = body,
        .unfenced = true,
    };
    kube_call_start(run->client, &request, on_written, lane);
}

double plain_client_churn(struct kube_cluster *cluster, const json_t *model, size_t count)
{
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        bench_fail("cannot start an event loop");
    struct run run = {kube_client_new(&loop, cluster), model, .count = count, .lanes = CROWD_SIZE};
    struct lane lanes[CROWD_SIZE];
    double began = bench_seconds();
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        lanes[i] = (struct lane){&run, CREATE};
        take_step(&lanes[i], NULL);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    double seconds = bench_seconds() - began;
    uv_loop_close(&loop);
    return (double)count / seconds;
}
