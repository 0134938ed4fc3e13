#include "bench/compare.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/parts.h"
#include "bench/summary.h"
#include "runtime/base/text.h"

static bool belongs(const struct part *part, const struct arguments *given)
{
    return text_equal(given->command, "all") || text_equal(given->command, part->benchmark);
}

static void check_row(const char *id, const struct arguments *given)
{
    const struct part *part = part_with_row(id);
    if (part == NULL)
        bench_refuse("there is no row \"%s\"", id);
    if (!belongs(part, given))
        bench_refuse("the row %s belongs to `berth-bench %s`", id, part->benchmark);
    if (part->needs_cluster && given->kubeconfig == NULL)
        bench_refuse("the row %s needs --kubeconfig", id);
}

static void choose_rows(const struct arguments *given, struct strlist *ids)
{
    if (given->rows != NULL) {
        rows_split(given->rows, ids);
        for (size_t i = 0; i < ids->count; i++)
            check_row(ids->items[i], given);
        return;
    }
    bool has_cluster = given->kubeconfig != NULL;
    bool wants_local = !has_cluster || text_equal(given->command, "all");
    for (const struct part *part = parts; part->run != NULL; part++) {
        if (belongs(part, given) && (part->needs_cluster ? has_cluster : wants_local))
            rows_split(part->rows, ids);
    }
    if (ids->count == 0)
        bench_refuse("--kubeconfig is for churn and all");
}

static bool is_chosen(const struct part *part, const struct strlist *ids)
{
    for (size_t i = 0; i < ids->count; i++) {
        if (part_with_row(ids->items[i]) == part)
            return true;
    }
    return false;
}

static struct sizes sizes_for(const struct part *part, const struct arguments *given)
{
    const struct benchmark *limits = benchmark_named(part->benchmark);
#define SIZE(name)                                                                                 \
    arguments_size(#name, given->name, limits->usual.name, limits->least.name, limits->most.name)
    return (struct sizes){SIZE(rounds), SIZE(count), limits->held != NULL ? SIZE(alive) : 0};
}

static const char *choose_scratch(const struct arguments *given)
{
    const char *temporary = getenv("TMPDIR");
    if (given->scratch != NULL)
        return given->scratch;
    return temporary != NULL && *temporary != '\0' ? temporary : "/var/tmp";
}

static char *find_kubeconfig(const char *given)
{
    char *path = given != NULL ? realpath(given, NULL) : NULL;
    if (given != NULL && path == NULL)
        bench_fail("%s: %s", given, strerror(errno));
    return path;
}

static void record_sizes(const json_t *found, const struct sizes *sizes)
{
    const json_t *items = json_object_get(found, "items");
    for (size_t i = 0; i < json_array_size(items); i++)
        json_object_set_new(json_array_get(items, i), "sizes",
                            json_pack("{s:i, s:i, s:i}", "rounds", (int)sizes->rounds, "count",
                                      (int)sizes->count, "alive", (int)sizes->alive));
}

int compare_run(const struct arguments *given, const char *program_dir, bool at_length,
                struct results *results)
{
    AUTO(strlist_free) struct strlist ids = {0};
    choose_rows(given, &ids);
    for (size_t i = 0; i < ids.count; i++)
        sizes_for(part_with_row(ids.items[i]), given); /* Refuses now, and not minutes later. */

    AUTO(mem_free) char *berth = mem_format("%s/berth", program_dir);
    AUTO(mem_free) char *kubeconfig = find_kubeconfig(given->kubeconfig);
    const char *scratch = choose_scratch(given);
    *results = results_new(given->command, scratch);
    for (const struct part *part = parts; part->run != NULL; part++) {
        if (!is_chosen(part, &ids))
            continue;
        struct bench bench = {sizes_for(part, given), berth, {.wanted = ids}, kubeconfig};
        AUTO(json_drop) json_t *found = NULL;
        int status = bench_supervise(part->run, &bench, scratch, &found);
        if (status != 0)
            return status;

        size_t known = results->count;
        record_sizes(found, &bench.sizes);
        results_merge(results, found);
        for (size_t i = known; at_length && i < results->count; i++)
            summary_print_row(&results->rows[i]);
        fflush(stdout);
        if (!at_length)
            bench_progress("%zu of %zu rows are measured\n", results->count, ids.count);
    }
    return EXIT_SUCCESS;
}
