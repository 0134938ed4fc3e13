#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/hollow.h"
#include "bench/link.h"
#include "bench/traffic.h"
#include "runtime/base/text.h"

enum {
    EXIT_USAGE = 2
};

static const struct benchmark {
    const char *name, *summary;
    const char *counted, *held;
    void (*run)(struct bench *bench);
    struct sizes usual, least, most;
} benchmarks[] = {
    {"start",
     "How soon a sandbox answers, and what an idle one weighs; beside bwrap and srt",
     "starts",
     "idle sandboxes",
     bench_start,
     {10, 20, 500},
     {1, 1, 1},
     {1000, 1000, 5000}},
    {"churn",
     "Claims made and released by 8 callers; beside bwrap, SQLite and fewer claims held",
     "claims",
     "claims held",
     bench_churn,
     {5, 400, 100000},
     {1, 1, 10},
     {1000, 100000, 500000}},
    {"policy",
     "Decisions on 10 Cedar policies, in process; beside cedar-wasm",
     "decisions",
     NULL,
     bench_policy,
     {5, 200000, 0},
     {1, 20, 0},
     {1000, 100000000, 0}},
    {"actors",
     "Messages between actors, and what an idle actor weighs; beside Erlang/OTP and nng",
     "messages",
     "idle actors",
     bench_actors,
     {5, 1000000, 1000000},
     {1, 1000, 1000},
     {1000, 10000000, 4000000}},
    {"proxy",
     "Requests and bulk through tunnels and interception; beside squid and nginx",
     "requests",
     "connections",
     bench_proxy,
     {5, 50000, 16},
     {1, 1, 1},
     {1000, 10000000, 128}},
};

struct arguments {
    const char *rounds, *count, *alive, *scratch, *kubeconfig;
    bool json;
};

static void print_help(void)
{
    puts("Usage: berth-bench BENCHMARK [FLAGS]\n\n"
         "Measures berth beside a floor or a peer, in turns, and prints percentiles, their ratio\n"
         "and the target. It uses a state directory of its own. A wrong answer fails the run; a\n"
         "missed target does not. `tools/setup --bench` installs the peers.\n\n"
         "Benchmarks:");
    for (const struct benchmark *each = benchmarks; each < benchmarks + COUNT(benchmarks); each++) {
        printf("  %-8s%s.\n          By default %zu rounds of %zu %s", each->name, each->summary,
               each->usual.rounds, each->usual.count, each->counted);
        if (each->held != NULL)
            printf(", and %zu %s", each->usual.alive, each->held);
        puts(".");
    }
    puts("\nFlags:\n"
         "      --rounds N     How often berth and its peers take turns\n"
         "      --count N      Operations in a turn\n"
         "      --alive N      How many sandboxes, claims, actors or connections at once\n"
         "      --scratch DIR  Work under DIR, on its disk (default: $TMPDIR, or /var/tmp)\n"
         "      --kubeconfig FILE\n"
         "                     For churn: measure the operator on that cluster instead\n"
         "      --json         Print the figures as JSON\n"
         "  -h, --help         Print this\n\n"
         "Example:\n"
         "  berth-bench start --rounds 3 --alive 50");
}

static _Noreturn void refuse(const char *problem)
{
    if (problem != NULL)
        fprintf(stderr, "berth-bench: %s\n", problem);
    fputs("See `berth-bench --help`.\n", stderr);
    exit(EXIT_USAGE);
}

static struct arguments parse_flags(int argc, char **argv)
{
    static const struct option flags[] = {
        {"rounds", required_argument, NULL, 'r'},
        {"count", required_argument, NULL, 'c'},
        {"alive", required_argument, NULL, 'a'},
        {"scratch", required_argument, NULL, 's'},
        {"kubeconfig", required_argument, NULL, 'k'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *temporary = getenv("TMPDIR");
    struct arguments arguments = {.scratch = temporary && *temporary ? temporary : "/var/tmp"};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        switch (flag) {
        case 'r':
            arguments.rounds = optarg;
            break;
        case 'c':
            arguments.count = optarg;
            break;
        case 'a':
            arguments.alive = optarg;
            break;
        case 's':
            arguments.scratch = optarg;
            break;
        case 'k':
            arguments.kubeconfig = optarg;
            break;
        case 'j':
            arguments.json = true;
            break;
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        default:
            refuse(NULL);
        }
    }
    return arguments;
}

static size_t parse_size(const char *flag, const char *text, size_t usual, size_t least,
                         size_t most)
{
    if (text == NULL)
        return usual;
    size_t value = text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;
    if (value >= least && value <= most)
        return value;
    AUTO(mem_free)
    char *problem = mem_format("--%s must be a whole number from %zu to %zu for this benchmark",
                               flag, least, most);
    refuse(problem);
}

static const struct benchmark *find_benchmark(char *const *words)
{
    for (size_t i = 0; i < COUNT(benchmarks); i++) {
        if (text_equal(words[0], benchmarks[i].name) && words[1] == NULL)
            return &benchmarks[i];
    }
    refuse("name one benchmark: start, churn, proxy, policy or actors");
}

static char *find_program_dir(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (path == NULL)
        bench_fail("find this program: %s", strerror(errno));
    *strrchr(path, '/') = '\0';
    return path;
}

static char *find_kubeconfig(const char *given, const struct benchmark *chosen)
{
    if (given == NULL)
        return NULL;
    if (chosen->run != bench_churn)
        refuse("--kubeconfig is for churn");
    char *path = realpath(given, NULL);
    if (path == NULL)
        bench_fail("%s: %s", given, strerror(errno));
    return path;
}

int main(int argc, char **argv)
{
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

    const struct arguments given = parse_flags(argc, argv);
    const struct benchmark *chosen = find_benchmark(argv + optind);
#define SIZE(name)                                                                                 \
    parse_size(#name, given.name, chosen->usual.name, chosen->least.name, chosen->most.name)
    const struct sizes sizes = {SIZE(rounds), SIZE(count), SIZE(alive)};

    AUTO(mem_free) char *berth = mem_format("%s/berth", program_dir);
    AUTO(mem_free) char *kubeconfig = find_kubeconfig(given.kubeconfig, chosen);
    struct bench bench = {
        sizes, berth, {.benchmark = chosen->name, .as_json = given.json}, kubeconfig};
    return bench_supervise(kubeconfig != NULL ? bench_cluster_churn : chosen->run, &bench,
                           given.scratch);
}
