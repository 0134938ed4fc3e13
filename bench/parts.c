#include "bench/parts.h"

#include <string.h>

#include "runtime/base/text.h"

const struct benchmark benchmarks[] = {
    {
        .name = "start",
        .summary = "How soon a sandbox answers, and what an idle one weighs; beside bwrap and srt",
        .counted = "starts",
        .held = "idle sandboxes",
        .usual = {10, 20, 500},
        .least = {1, 1, 1},
        .most = {1000, 1000, 5000},
    },
    {
        .name = "churn",
        .summary = "Claims made and released by 8 callers; beside bwrap, SQLite and fewer held",
        .counted = "claims",
        .held = "claims held",
        .usual = {5, 400, 100000},
        .least = {1, 1, 10},
        .most = {1000, 100000, 500000},
    },
    {
        .name = "actors",
        .summary =
            "Messages between actors, and what an idle one weighs; beside Erlang/OTP and nng",
        .counted = "messages",
        .held = "idle actors",
        .usual = {5, 2000000, 1000000},
        .least = {1, 1000, 1000},
        .most = {1000, 10000000, 4000000},
    },
    {
        .name = "proxy",
        .summary = "Requests and bulk through tunnels and interception; beside squid and nginx",
        .counted = "requests",
        .held = "connections",
        .usual = {5, 50000, 16},
        .least = {1, 1, 1},
        .most = {1000, 10000000, 128},
    },
    {
        .name = "policy",
        .summary = "Decisions on 10 Cedar policies, in process; beside cedar-wasm",
        .counted = "decisions",
        .usual = {5, 200000, 0},
        .least = {1, 20, 0},
        .most = {1000, 100000000, 0},
    },
    {0},
};

const struct part parts[] = {
    {"start", .rows = "cold-start,run", bench_starts},
    {"start", .rows = "warm-start", bench_warm_start},
    {"start", .rows = "idle-sandbox", bench_idle_sandboxes},
    {"churn", .rows = "sandbox-churn", bench_sandbox_churn},
    {"churn", .rows = "control-plane-churn", bench_control_plane_churn},
    {"churn", .rows = "held-memory,held-cost,held-restart", bench_holdings},
    {"actors", .rows = "idle-actor", bench_idle_actors},
    {"actors", .rows = "ping-pong,ping-pong-across,ring,ring-across,fan-in,fan-in-across",
     bench_games},
    {"actors", .rows = "link", bench_link},
    {"proxy",
     .rows = "tunnel-requests,tunnel-requests-processor,tunnel-bulk,tunnel-bulk-processor,"
             "intercept-requests,intercept-requests-processor,intercept-bulk,"
             "intercept-bulk-processor",
     bench_proxy},
    {"policy", .rows = "cedar", bench_policy},
    {"churn", .rows = "cluster-churn,cluster-writes", bench_cluster_churn, .needs_cluster = true},
    {"churn", .rows = "cluster-warm", bench_cluster_warm, .needs_cluster = true},
    {0},
};

const struct benchmark *benchmark_named(const char *name)
{
    for (const struct benchmark *each = benchmarks; each->name != NULL; each++) {
        if (text_equal(each->name, name))
            return each;
    }
    return NULL;
}

const struct part *part_with_row(const char *id)
{
    for (const struct part *part = parts; part->run != NULL; part++) {
        AUTO(strlist_free) struct strlist ids = {0};
        rows_split(part->rows, &ids);
        if (strlist_has(&ids, id))
            return part;
    }
    return NULL;
}

void rows_split(const char *text, struct strlist *ids)
{
    do {
        size_t length = strcspn(text, ",");
        strlist_addf(ids, "%.*s", (int)length, text);
        text += length;
    } while (*text++ == ',');
}
