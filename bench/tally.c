#include "bench/tally.h"

#include <stdio.h>

#include "runtime/base/text.h"

enum {
    NOTABLE_LAG_MS = 10
};

static const char *const stage_names[STAGE_COUNT] = {"send", "acquire", "call", "release", "whole"};

static const struct {
    const char *name;
    size_t thousandths;
} ranks[] = {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}, {"max", 1000}};

void tally_refusal(struct tally *tally, enum stage stage, const struct berth_error *err)
{
    struct refusal *kind = tally->refusals, *last = &tally->refusals[TALLY_MOST_REFUSALS - 1];
    while (kind < last && kind->count > 0 &&
           (kind->stage != stage || !berth_error_is(err, kind->first.reason)))
        kind++;
    if (kind->count == 0) {
        kind->stage = stage;
        berth_fail(&kind->first, kind < last ? err->reason : "Other", "%s", err->message);
    }
    kind->count++;
    tally->refused++;
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < TALLY_MOST_REFUSALS; i++)
        berth_error_clear(&tally->refusals[i].first);
}

static double achieved_rate(const struct tally *tally)
{
    return (double)tally->completed / tally->seconds;
}

static void print_latencies(const struct tally *tally)
{
    printf("\n  %-8s %9s %10s %10s %10s %10s %10s\n", "ms", "samples", "p50", "p90", "p99", "p99.9",
           "max");
    for (enum stage stage = STAGE_ACQUIRE; stage < STAGE_COUNT; stage++) {
        const struct histogram *latency = &tally->latencies[stage];
        if (latency->count == 0)
            continue;
        printf("  %-8s %9zu", stage_names[stage], latency->count);
        for (size_t i = 0; i < COUNT(ranks); i++)
            printf(" %10.1f", histogram_at(latency, ranks[i].thousandths));
        putchar('\n');
    }
    puts("\nAcquire and whole count from an arrival's scheduled time, so they include queueing.");
}

static void print_refusals(const struct tally *tally)
{
    puts("\nRefused, and so not in the latencies of that stage:");
    for (const struct refusal *each = tally->refusals; each->count > 0; each++) {
        AUTO(mem_free) char *reason = text_printable(each->first.reason, TEXT_ONE_LINE);
        AUTO(mem_free) char *message = text_printable(each->first.message, TEXT_ONE_LINE);
        printf("  %-8s %9zu  %s: %s\n", stage_names[each->stage], each->count, reason, message);
    }
}

void tally_print(const struct tally *tally)
{
    printf("In %.1f s: %zu arrived, %zu completed, %zu refused", tally->seconds, tally->arrivals,
           tally->completed, tally->refused);
    if (tally->interrupted > 0)
        printf(", %zu interrupted", tally->interrupted);
    printf(".\nAchieved %.2f a second, with at most %zu open at once.\n", achieved_rate(tally),
           tally->most_open);
    if (tally->latencies[STAGE_ACQUIRE].count > 0)
        print_latencies(tally);
    if (tally->refused > 0)
        print_refusals(tally);
    double lag = histogram_at(&tally->latencies[STAGE_SEND], 990);
    if (lag > NOTABLE_LAG_MS)
        printf("\nNote: this program sent up to %.0f ms late (p99), which is in the latencies. "
               "Give it a less busy machine.\n",
               lag);
}

static json_t *encode_latency(const struct histogram *latency)
{
    json_t *json = json_pack("{s:I}", "samples", (json_int_t)latency->count);
    for (size_t i = 0; i < COUNT(ranks) && latency->count > 0; i++)
        json_object_set_new(json, ranks[i].name,
                            json_real(histogram_at(latency, ranks[i].thousandths)));
    return json;
}

json_t *tally_encode(const struct tally *tally)
{
    json_t *latencies = json_object();
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        json_object_set_new(latencies, stage_names[stage],
                            encode_latency(&tally->latencies[stage]));
    json_t *refusals = json_array();
    for (const struct refusal *each = tally->refusals; each->count > 0; each++) {
        json_array_append_new(
            refusals, json_pack("{s:s, s:o, s:I, s:o}", "stage", stage_names[each->stage], "reason",
                                json_text(each->first.reason), "count", (json_int_t)each->count,
                                "message", json_text(each->first.message)));
    }
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:f, s:f, s:o, s:o}", "arrivals",
                     (json_int_t)tally->arrivals, "completed", (json_int_t)tally->completed,
                     "refused", (json_int_t)tally->refused, "interrupted",
                     (json_int_t)tally->interrupted, "unreleased", (json_int_t)tally->unreleased,
                     "mostOpen", (json_int_t)tally->most_open, "seconds", tally->seconds,
                     "achievedRate", achieved_rate(tally), "latenciesMs", latencies, "refusals",
                     refusals);
}
