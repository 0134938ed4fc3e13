/* berth-bench. parts.c lists what it measures, and bench.h says how. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/compare.h"
#include "bench/deployment.h"
#include "bench/hollow.h"
#include "bench/link.h"
#include "bench/publish.h"
#include "bench/summary.h"
#include "bench/traffic.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"

static char *find_program_dir(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (path == NULL)
        bench_fail("find this program: %s", strerror(errno));
    *strrchr(path, '/') = '\0';
    return path;
}

static void present(const struct results *results, const struct arguments *given, bool tabulate)
{
    if (given->json) {
        results_print_json(results->json);
    } else {
        if (tabulate)
            summary_print(results);
        summary_print_footing(results);
    }
    fflush(stdout);
    if (given->chart != NULL)
        publish_chart(results, given->chart);
    if (given->publish != NULL)
        publish_page(results, given->publish);
}

static int compare(const struct arguments *given, const char *program_dir)
{
    AUTO(results_free) struct results results = {0};
    bool tabulate = text_equal(given->command, "all");
    int status = compare_run(given, program_dir, !tabulate && !given->json, &results);
    if (status == EXIT_SUCCESS || results.count > 0)
        present(&results, given, tabulate);
    return status;
}

static int report(const struct arguments *given)
{
    AUTO(results_free) struct results results = results_load(given->operands);
    present(&results, given, true);
    return EXIT_SUCCESS;
}

static int obey(int argc, char **argv, const char *program_dir)
{
    struct arguments given = {0};
    enum mode mode = arguments_parse(argc, argv, &given);
    if (mode == MODE_DEPLOYMENT)
        return deployment_churn(&given);
    return mode == MODE_REPORT ? report(&given) : compare(&given, program_dir);
}

int main(int argc, char **argv)
{
    process_unblock_signals();

    /* The benchmarks start this same program as their services, origins and clients. */
    AUTO(mem_free) char *program_dir = find_program_dir();
    if (argc == 2 && text_equal(argv[1], HOLLOW_COMMAND))
        return hollow_serve(program_dir);
    if (argc == 3 && text_equal(argv[1], HOLLOW_COMMAND))
        return hollow_operate(program_dir, argv[2]);
    if (argc == 2 && text_equal(argv[1], FAR_END_COMMAND))
        return far_end_serve();
    if (argc == 2 && text_equal(argv[1], ORIGIN_COMMAND))
        return origin_serve();
    if (argc == 7 && text_equal(argv[1], LOAD_COMMAND))
        return load_run(argv + 2);

    int status = obey(argc, argv, program_dir);
    if (fflush(stdout) != 0 || ferror(stdout))
        bench_fail("write the report: %s", strerror(errno));
    return status;
}
