#include "actors/api/metrics.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>

#include "proto/resource/claim.h"

static const double bucket_seconds[METRICS_BUCKETS] = {
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120,
};

enum figure {
    FIGURE_ACTORS,
    FIGURE_RESTARTS,
    FIGURE_DEPTH,
    FIGURE_PEAK,
    FIGURE_PROCESSED,
    FIGURE_DROPPED,
    FIGURE_COUNT,
};

/* All are gauges: an actor that ends takes its counts with it. */
static const struct {
    const char *name, *help;
} figures[FIGURE_COUNT] = {
    [FIGURE_ACTORS] = {"berth_actors", "Living actors."},
    [FIGURE_RESTARTS] = {"berth_actor_restarts", "Restarts of the living actors."},
    [FIGURE_DEPTH] = {"berth_mailbox_depth", "Messages that are waiting."},
    [FIGURE_PEAK] = {"berth_mailbox_peak", "The most that one living actor's mailbox has held."},
    [FIGURE_PROCESSED] = {"berth_mailbox_processed", "Messages that the living actors handled."},
    [FIGURE_DROPPED] = {"berth_mailbox_dropped", "Messages that found their mailboxes full."},
};

/* The `count` numbers under a key, which begin as zeros. */
static uint64_t *numbers_at(struct map *map, const char *key, size_t count)
{
    uint64_t *numbers = map_get(map, key);
    if (numbers == NULL) {
        numbers = mem_array(count, sizeof *numbers);
        map_put(map, key, numbers);
    }
    return numbers;
}

static void numbers_free(struct map *map)
{
    map_each(entry, map)
        free(entry->value);
    map_free(map);
}

void metrics_count_request(struct metrics *metrics, const char *route, int status)
{
    AUTO(mem_free)
    char *labels = mem_format("route=\"%s\",status=\"%d\"", route != NULL ? route : "none", status);
    ++*numbers_at(&metrics->requests, labels, 1);
}

void metrics_time_acquire(struct metrics *metrics, double seconds)
{
    metrics->acquires++;
    metrics->acquire_seconds += seconds;
    for (size_t i = 0; i < METRICS_BUCKETS; i++)
        metrics->acquires_within[i] += seconds <= bucket_seconds[i];
}

void metrics_free(struct metrics *metrics)
{
    numbers_free(&metrics->requests);
}

static void describe(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_requests(const struct metrics *metrics, struct buf *out)
{
    const char *name = "berth_http_requests_total";
    describe(out, name, "counter", "Requests that were answered.");
    map_each(entry, &metrics->requests)
        buf_printf(out, "%s{%s} %" PRIu64 "\n", name, entry->key, *(uint64_t *)entry->value);

    name = "berth_acquire_duration_seconds";
    describe(out, name, "histogram", "How long the acquires took that were answered with Bound.");
    for (size_t i = 0; i < METRICS_BUCKETS; i++)
        buf_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bucket_seconds[i],
                   metrics->acquires_within[i]);
    buf_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, metrics->acquires);
    buf_printf(out, "%s_sum %.6f\n", name, metrics->acquire_seconds);
    buf_printf(out, "%s_count %" PRIu64 "\n", name, metrics->acquires);
}

static void count_actor(void *kinds, const struct actor_report *report)
{
    uint64_t *sums = numbers_at(kinds, report->kind, FIGURE_COUNT);
    sums[FIGURE_ACTORS]++;
    sums[FIGURE_RESTARTS] += report->restarts;
    sums[FIGURE_DEPTH] += report->depth;
    sums[FIGURE_PEAK] = report->peak > sums[FIGURE_PEAK] ? report->peak : sums[FIGURE_PEAK];
    sums[FIGURE_PROCESSED] += report->processed;
    sums[FIGURE_DROPPED] += report->dropped;
}

static void write_claims(const struct census *census, struct buf *out)
{
    describe(out, "berth_claims", "gauge", "Claims in each phase.");
    for (enum claim_phase phase = 0; phase < CLAIM_PHASE_COUNT && phase < census->count; phase++)
        buf_printf(out, "berth_claims{phase=\"%s\"} %" PRIu64 "\n", claim_phase_name(phase),
                   census->claims[phase]);
}

static void write_pools(const struct census *census, struct buf *out)
{
    static const struct {
        const char *name, *type, *help;
        size_t offset;
    } series[] = {
        {"berth_warm_wanted", "gauge", "Sandboxes that a class is to keep ready.",
         offsetof(struct census_pool, size)},
        {"berth_warm_ready", "gauge", "Warm sandboxes that are ready.",
         offsetof(struct census_pool, figures.ready)},
        {"berth_warm_starting", "gauge", "Warm sandboxes that are starting.",
         offsetof(struct census_pool, figures.starting)},
        {"berth_warm_adopted_total", "counter", "Claims that adopted a warm sandbox.",
         offsetof(struct census_pool, figures.adopted)},
        {"berth_warm_missed_total", "counter", "Claims that could have, and found none ready.",
         offsetof(struct census_pool, figures.missed)},
    };
    for (size_t i = 0; i < COUNT(series) && census->pool_count > 0; i++) {
        describe(out, series[i].name, series[i].type, series[i].help);
        for (size_t k = 0; k < census->pool_count; k++) {
            const struct census_pool *pool = &census->pools[k];
            const void *value = (const char *)pool + series[i].offset;
            buf_printf(out, "%s{namespace=\"%s\",class=\"%s\"} %" PRIu64 "\n", series[i].name,
                       pool->namespace, pool->class, *(const uint64_t *)value);
        }
    }
}

static void write_actors(struct actor_system *system, struct buf *out)
{
    struct map kinds = {0}; /* To arrays of figures. */
    actor_system_survey(system, count_actor, &kinds);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        describe(out, figures[figure].name, "gauge", figures[figure].help);
        map_each(kind, &kinds)
            buf_printf(out, "%s{kind=\"%s\"} %" PRIu64 "\n", figures[figure].name, kind->key,
                       ((uint64_t *)kind->value)[figure]);
    }
    numbers_free(&kinds);
}

static void write_gauge(struct buf *out, const char *name, const char *help, size_t value)
{
    describe(out, name, "gauge", help);
    buf_printf(out, "%s %zu\n", name, value);
}

static void write_process(struct buf *out)
{
    size_t resident = 0;
    if (uv_resident_set_memory(&resident) == 0)
        write_gauge(out, "process_resident_memory_bytes", "Resident memory.", resident);

    DIR *fds = opendir("/proc/self/fd");
    if (fds == NULL)
        return;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(fds)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(fds);
    write_gauge(out, "process_open_fds", "Open descriptors.", count - 1);
}

void metrics_write(const struct metrics *metrics, const struct census *census,
                   struct actor_system *system, struct buf *out)
{
    write_requests(metrics, out);
    if (census != NULL) {
        write_claims(census, out);
        write_pools(census, out);
    }
    write_actors(system, out);
    write_process(out);
}
