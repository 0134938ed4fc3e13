#include "bench/history.h"

#include <string.h>

#include "bench/bench.h"
#include "runtime/base/text.h"

struct replay {
    struct kube_client *client;
    char *events; /* One on each line. */
};

static void on_replayed(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct replay *replay = user;
    if (err != NULL)
        bench_fail("watch a claim: %s", err->message);
    replay->events = mem_strdup(buf_text(&answer->text));
    kube_client_close(replay->client);
}

/* A watch from the past, which the server ends after a second. */
static char *replay_events(struct kube_cluster *cluster, struct kube_path claims, const char *name,
                           const char *since)
{
    AUTO(mem_free)
    char *query =
        mem_format("watch=1&timeoutSeconds=1&resourceVersion=%s&fieldSelector=metadata.name%%3D%s",
                   since, name);
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        bench_fail("cannot start an event loop");
    struct replay replay = {.client = kube_client_new(&loop, cluster)};
    const struct kube_request request = {KUBE_GET, claims, .query = query, .text = true};
    kube_call_start(replay.client, &request, on_replayed, &replay);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return replay.events;
}

size_t history_until_bound(struct kube_cluster *cluster, struct kube_path claims, const char *name,
                           const char *since)
{
    AUTO(mem_free) char *events = replay_events(cluster, claims, name, since);
    char *rest = events;
    size_t writes = 0;
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        AUTO(json_drop) json_t *event = json_parse(line, strlen(line), NULL);
        const json_t *status = json_object_get(json_object_get(event, "object"), "status");
        writes++;
        if (text_equal(json_get_text(status, "phase"), "Bound"))
            return writes;
    }
    bench_fail("the API server has no record that %s was Bound", name);
}
