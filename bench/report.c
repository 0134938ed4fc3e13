#include "bench/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <uv.h>

#include "bench/bench.h"

void series_add(struct series *series, double value)
{
    series->values = mem_resize(series->values, series->count + 1, sizeof *series->values);
    series->values[series->count++] = value;
}

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* By nearest rank, of a series that is sorted and not empty. */
static double percentile(const struct series *series, size_t percent)
{
    return series->values[(series->count * percent + 99) / 100 - 1];
}

/* NaN if there is nothing to divide by. */
static double ratio(const struct series *berth, const struct series *peer)
{
    if (peer->count == 0 || percentile(peer, 50) <= 0)
        return NAN;
    return percentile(berth, 50) / percentile(peer, 50);
}

static const char *verdict(const struct comparison *comparison)
{
    double figure = comparison->kind == TARGET_AT_MOST
                        ? percentile(&comparison->berth, 50)
                        : ratio(&comparison->berth, &comparison->peers[0]);
    if (isnan(figure))
        return "unknown";
    bool met = comparison->kind == TARGET_RATIO_AT_LEAST ? figure >= comparison->target
                                                         : figure <= comparison->target;
    return met ? "met" : "missed";
}

static char *describe_target(const struct comparison *comparison)
{
    if (comparison->kind == TARGET_AT_MOST)
        return mem_format("at most %g %s", comparison->target, comparison->unit);
    return mem_format("at %s %gx %s", comparison->kind == TARGET_RATIO_AT_MOST ? "most" : "least",
                      comparison->target, comparison->peers[0].name);
}

static void print_series(const struct series *series, double times)
{
    if (series->count == 0)
        return;
    int decimals = percentile(series, 50) < 100 ? 2 : 0;
    printf("  %-20s %7zu %11.*f %11.*f %11.*f", series->name, series->count, decimals,
           percentile(series, 50), decimals, percentile(series, 90), decimals,
           percentile(series, 99));
    if (!isnan(times))
        printf(" %10.3gx", times);
    putchar('\n');
}

static void print_comparison(const struct comparison *comparison, const char *title,
                             const char *target)
{
    bench_progress_end();
    printf("%s\n  %-20s %7s %11s %11s %11s %11s\n", title, comparison->unit, "samples", "p50",
           "p90", "p99", "ratio");
    print_series(&comparison->berth, NAN);
    for (size_t i = 0; i < COUNT(comparison->peers); i++)
        print_series(&comparison->peers[i], ratio(&comparison->berth, &comparison->peers[i]));
    printf("  target: %s: %s\n\n", target, verdict(comparison));
    fflush(stdout);
}

static json_t *encode_series(const struct series *series, double times)
{
    return json_pack("{s:s, s:I, s:f, s:f, s:f, s:o*}", "name", series->name, "samples",
                     (json_int_t)series->count, "p50", percentile(series, 50), "p90",
                     percentile(series, 90), "p99", percentile(series, 99), "ratio",
                     json_real(times));
}

static json_t *encode_comparison(const struct comparison *comparison, const char *title,
                                 const char *target)
{
    json_t *peers = json_array();
    for (size_t i = 0; i < COUNT(comparison->peers); i++) {
        const struct series *peer = &comparison->peers[i];
        if (peer->count > 0)
            json_array_append_new(peers, encode_series(peer, ratio(&comparison->berth, peer)));
    }
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:s, s:s}", "id", comparison->id, "title", title,
                     "unit", comparison->unit, "berth", encode_series(&comparison->berth, NAN),
                     "peers", peers, "target", target, "verdict", verdict(comparison));
}

void report_add(struct report *report, struct comparison *comparison, const char *title_format, ...)
{
    va_list args;
    va_start(args, title_format);
    AUTO(mem_free) char *title = mem_vformat(title_format, args);
    va_end(args);
    AUTO(mem_free) char *target = describe_target(comparison);

    struct series *all[] = {&comparison->berth, &comparison->peers[0], &comparison->peers[1]};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (all[i]->count > 0)
            qsort(all[i]->values, all[i]->count, sizeof(double), compare_values);
    }
    if (report->items == NULL)
        report->items = json_array();
    if (report->as_json)
        json_array_append_new(report->items, encode_comparison(comparison, title, target));
    else
        print_comparison(comparison, title, target);
    for (size_t i = 0; i < COUNT(all); i++)
        mem_free(&all[i]->values);
}

void report_note(struct report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *note = mem_vformat(format, args);
    va_end(args);
    strlist_add(&report->notes, note);
}

void report_print(const struct report *report)
{
    struct utsname system;
    uname(&system);
    AUTO(mem_free)
    char *machine = mem_format("%s %s, %s, %u processors", system.sysname, system.release,
                               system.machine, uv_available_parallelism());
    bench_progress_end();
    if (report->as_json) {
        AUTO(json_drop)
        json_t *whole = json_pack("{s:s, s:s, s:s, s:O, s:o}", "benchmark", report->benchmark,
                                  "version", BERTH_VERSION, "machine", machine, "items",
                                  report->items, "notes", json_from_strlist(&report->notes));
        json_dumpf(whole, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
        return;
    }
    printf("berth " BERTH_VERSION " on %s. A ratio is the first row's median over that row's.\n",
           machine);
    for (size_t i = 0; i < report->notes.count; i++)
        printf("Note: %s.\n", report->notes.items[i]);
}
