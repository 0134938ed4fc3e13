/* berth-bench start: how soon a sandbox from a warm pool answers. */
#include "bench/warm.h"

#include <uv.h>

#include "bench/command.h"
#include "bench/subject.h"
#include "proto/resource/condition.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"

enum {
    MS = 1000,
    POOL_SIZE = 4,
    POLL_MS = 25,
    PATIENCE_SECONDS = 300,
};

static json_t *get_class(struct caller *caller, const char *namespace)
{
    AUTO(mem_free)
    char *path = mem_format("/v1/resources/sandboxclasses/codegen?namespace=%s", namespace);
    return caller_get(caller, path);
}

char *warm_await(struct caller *caller, const char *namespace, size_t claims)
{
    for (double began = bench_seconds();; uv_sleep(POLL_MS)) {
        AUTO(json_drop) json_t *class = get_class(caller, namespace);
        const json_t *status = json_object_get(class, "status");
        struct warm_figures figures = warm_figures_decode(json_object_get(status, "warm"));
        AUTO(conditions_free) struct conditions conditions = {0};
        conditions_decode(json_object_get(status, "conditions"), &conditions);
        const struct condition *warm = conditions_find(&conditions, "Warm");
        if (figures.missed > 0)
            bench_fail("a claim found the warm pool empty");
        if (warm != NULL && warm->holds && figures.adopted == claims)
            return NULL;
        if (warm != NULL && !warm->holds && !text_equal(warm->reason, "Filling"))
            return mem_strdup(warm->message);
        if (bench_seconds() - began > PATIENCE_SECONDS)
            bench_fail("gave up waiting for the warm pool; its class's status is %s",
                       status != NULL ? json_dumps(status, 0) : "missing");
    }
}

static void await_pool(struct caller *caller, size_t claims)
{
    const char *trouble = warm_await(caller, BERTH_DEFAULT_NAME, claims);
    if (trouble != NULL)
        bench_fail("the warm pool has %s", trouble);
}

/* The built-in class, changed in nothing else. */
static void keep_warm(struct caller *caller)
{
    AUTO(json_drop) json_t *built_in = get_class(caller, BERTH_DEFAULT_NAME);
    json_t *class = object_skeleton(KIND_CLASS, BERTH_DEFAULT_NAME, "codegen");
    json_t *spec = json_object_get(built_in, "spec");
    json_object_set_new(spec, "warm", json_integer(POOL_SIZE));
    json_object_set(class, "spec", spec);
    json_decref(caller_post(caller, "/v1/resources", json_pack("{s:[o]}", "items", class)));
    await_pool(caller, 0);
}

/* Claims `first` to `end` come one after another, and the pool is then given time to fill. */
static void time_claims(struct series *series, struct caller *caller, size_t first, size_t end)
{
    for (size_t number = first; number < end; number++) {
        double began = bench_seconds();
        AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, "warm", number);
        caller_bash(caller, &grant, number);
        series_add(series, (bench_seconds() - began) * MS);
    }
    for (size_t number = first; number < end; number++)
        caller_release(caller, "warm", number);
    await_pool(caller, end);
}

void bench_warm_start(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct subject subject = subject_start_real(bench);
    AUTO(caller_close) struct caller *caller = caller_open(subject.address);
    keep_warm(caller);

    struct comparison warm = {"warm-start",          "ms",
                              TARGET_RATIO_AT_MOST,  1,
                              .berth.name = "berth", .peers = {{.name = "bwrap"}}};
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Adopting warm sandboxes: round %zu of %zu", round, sizes->rounds);
        size_t end = round * sizes->count;
        for (size_t first = end - sizes->count; first < end; first += POOL_SIZE)
            time_claims(&warm.berth, caller, first,
                        first + POOL_SIZE < end ? first + POOL_SIZE : end);
        bench_pause();
        for (size_t i = 0; i < sizes->count; i++)
            series_add(&warm.peers[0], command_time((char *[]){BARE_BWRAP, "true", NULL}) * MS);
    }
    subject_stop(&subject);
    report_add(&bench->report, &warm, "Acquire to first Bash result, from a warm pool");
}
