#include "bench/report.h"

#include <stdlib.h>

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

/* By nearest rank from the better end, of a series that is sorted upwards and not empty. */
static double percentile(const struct series *series, size_t percent, bool more_is_better)
{
    size_t rank = (series->count * percent + 99) / 100;
    return series->values[more_is_better ? series->count - rank : rank - 1];
}

/* Frees the samples. */
static struct figures summarise(struct series *series, enum target_kind kind)
{
    bool more_is_better = kind == TARGET_RATIO_AT_LEAST;
    struct figures figures = {.name = series->name, .samples = (json_int_t)series->count};
    if (series->count == 0)
        return figures;
    qsort(series->values, series->count, sizeof *series->values, compare_values);
    figures.p50 = percentile(series, 50, false);
    figures.p90 = percentile(series, 90, more_is_better);
    figures.p99 = percentile(series, 99, more_is_better);
    mem_free(&series->values);
    return figures;
}

bool report_wants(const struct report *report, const char *id)
{
    return strlist_has(&report->wanted, id);
}

void report_add(struct report *report, struct comparison *comparison, const char *title_format, ...)
{
    va_list args;
    va_start(args, title_format);
    AUTO(mem_free) char *title = mem_vformat(title_format, args);
    va_end(args);

    struct row row = {.id = comparison->id,
                      .title = title,
                      .unit = comparison->unit,
                      .kind = comparison->kind,
                      .target = comparison->target,
                      .berth = summarise(&comparison->berth, comparison->kind)};
    for (size_t i = 0; i < ROW_MOST_PEERS; i++)
        row.peers[i] = summarise(&comparison->peers[i], comparison->kind);
    if (!report_wants(report, row.id))
        return;
    if (report->items == NULL)
        report->items = json_array();
    json_array_append_new(report->items, row_encode(&row));
}

void report_note(struct report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *note = mem_vformat(format, args);
    va_end(args);
    strlist_add(&report->notes, note);
}

json_t *report_encode(const struct report *report)
{
    return json_pack("{s:O*, s:o}", "items", report->items, "notes",
                     json_from_strlist(&report->notes));
}
