/* berth-bench policy: Cedar decisions beside those of Cedar's own implementation. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/command.h"
#include "proto/cedar/cedar.h"
#include "runtime/base/fd.h"

#define POLICIES "policies.cedar"
#define PEER "cedar-wasm"

enum {
    PEER_DIVISOR = 20 /* It takes so much longer that it makes fewer. */
};

static struct buf read_source(const char *file)
{
    AUTO(mem_free) char *path = command_source(file);
    struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, CEDAR_SOURCE_LIMIT, &text) < 0)
        bench_fail("read %s: %s", path, strerror(errno));
    return text;
}

static struct cedar_policies *load_policies(void)
{
    AUTO(buf_free) struct buf text = read_source(POLICIES);
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct cedar_policies *policies = cedar_compile(text.data, text.length, &err);
    if (policies == NULL)
        bench_fail("policies.cedar: %s", err.message);
    return policies;
}

/* An array of whole requests, each with the answer that it must get. */
static json_t *load_requests(void)
{
    AUTO(buf_free) struct buf text = read_source("policy_requests.json");
    AUTO(json_drop) json_t *file = json_parse(text.data, text.length, NULL);
    json_t *requests = json_object_get(file, "requests");
    if (json_array_size(requests) == 0)
        bench_fail("policy_requests.json holds no requests");
    for (size_t i = 0; i < json_array_size(requests); i++)
        json_object_update(json_array_get(requests, i), json_object_get(file, "common"));
    return json_incref(requests);
}

static double berth_rate(const struct cedar_policies *policies, const json_t *requests,
                         size_t count)
{
    double began = bench_seconds();
    for (size_t i = 0; i < count; i++) {
        size_t index = i % json_array_size(requests);
        const json_t *json = json_array_get(requests, index);
        struct cedar_request request = cedar_request_of(json);
        AUTO(cedar_answer_free) struct cedar_answer answer = {0};
        if (cedar_authorize(policies, &request, &answer, NULL) < 0 || answer.fault.reason != NULL ||
            answer.allow != json_get_bool(json, "allow", false))
            bench_fail("wrong answer to request %zu", index);
    }
    return (double)count / (bench_seconds() - began);
}

static double peer_rate(size_t count)
{
    AUTO(mem_free) char *count_text = mem_format("%zu", count);
    AUTO(mem_free) char *script = command_source("policy.mjs");
    return command_figure((char *[]){"node", script, count_text, NULL});
}

static bool find_peer(struct report *report)
{
    AUTO(mem_free) char *package = command_source("node_modules/@cedar-policy/cedar-wasm");
    if (access(package, R_OK) == 0)
        return command_try_peer(report, PEER, (char *[]){"node", "-e", "", NULL});
    report_note(report, PEER " is not installed, so it is left out; run tools/setup --bench");
    return false;
}

void bench_policy(struct bench *bench)
{
    if (!command_find_source(&bench->report, "the row cedar", POLICIES))
        return;
    const struct sizes *sizes = &bench->sizes;
    AUTO(cedar_free) struct cedar_policies *policies = load_policies();
    AUTO(json_drop) json_t *requests = load_requests();
    bool has_peer = find_peer(&bench->report);

    struct comparison decisions = {
        .id = "cedar",
        .unit = "decisions a second",
        .kind = TARGET_RATIO_AT_LEAST,
        .target = 20,
        .berth.name = "berth",
        .peers = {{.name = PEER}},
    };
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Decisions: round %zu of %zu", round, sizes->rounds);
        series_add(&decisions.berth, berth_rate(policies, requests, sizes->count));
        if (has_peer)
            series_add(&decisions.peers[0], peer_rate(sizes->count / PEER_DIVISOR));
    }
    report_add(&bench->report, &decisions, "Decisions on 10 Cedar policies, in process");
}
