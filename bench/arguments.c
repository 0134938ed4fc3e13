#include "bench/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/parts.h"
#include "runtime/base/text.h"

#define AT(member) offsetof(struct arguments, member)

enum {
    HELP_WIDTH = 96,
    FIRST_CODE = 256, /* Past those of short flags. */
};

/* All but --json and --help. The help lists each under the first of its modes. */
static const struct flag {
    const char *name;
    const char *value; /* "" for a switch. */
    size_t offset;
    unsigned modes;
    const char *help;
} flags[] = {
    {"rows", "ID,...", AT(rows), MODE_COMPARE, "Measure only these rows"},
    {"rounds", "N", AT(rounds), MODE_COMPARE, "How often berth and its peers take turns"},
    {"count", "N", AT(count), MODE_COMPARE, "Operations in a turn"},
    {"alive", "N", AT(alive), MODE_COMPARE, "Sandboxes, claims, actors or connections at once"},
    {"scratch", "DIR", AT(scratch), MODE_COMPARE,
     "Work under DIR, on its disk (default: $TMPDIR, or /var/tmp)"},
    {"kubeconfig", "FILE", AT(kubeconfig), MODE_COMPARE,
     "Measure the cluster's rows there: for churn, only those"},
    {"chart", "FILE", AT(chart), MODE_COMPARE | MODE_REPORT,
     "Draw each row against its target, as SVG; for report too"},
    {"publish", "PAGE", AT(publish), MODE_REPORT,
     "Rewrite the table in a Markdown page, and the chart beside it"},
    {"rate", "N", AT(rate), MODE_DEPLOYMENT, "Arrivals a second (default: 10)"},
    {"duration", "TIME", AT(duration), MODE_DEPLOYMENT, "For how long they come (default: 10s)"},
    {"runtime", "NAME", AT(runtime), MODE_DEPLOYMENT,
     "Whose sandboxes (default: the token's, or default)"},
    {"namespace", "NAME", AT(namespace), MODE_DEPLOYMENT,
     "That runtime's (default: the token's, or default)"},
    {"handle", "HANDLE", AT(handle), MODE_DEPLOYMENT,
     "SANDBOX[/INSTANCE] (default: the runtime's first sandbox)"},
    {"bash", "COMMAND", AT(bash), MODE_DEPLOYMENT, "What each calls (default: a sum, checked)"},
    {"no-call", "", AT(no_call), MODE_DEPLOYMENT, "Only acquire and release"},
    {"timeout", "TIME", AT(timeout), MODE_DEPLOYMENT,
     "The longest wait for a sandbox, and for its call (default: 2m)"},
    {"max-open", "N", AT(max_open), MODE_DEPLOYMENT,
     "Drop arrivals while this many are open (default: 1000)"},
    {"token", "TOKEN", AT(token), MODE_DEPLOYMENT,
     "In place of $BERTH_TOKEN; other users can see a command line"},
    {"token-file", "FILE", AT(token_file), MODE_DEPLOYMENT, "In place of $BERTH_TOKEN_FILE"},
    {"ca-file", "FILE", AT(ca_file), MODE_DEPLOYMENT,
     "In place of $BERTH_CA_FILE: the certificates to trust"},
};

static void print_flags(const char *heading, enum mode mode)
{
    printf("\n%s:\n", heading);
    for (const struct flag *flag = flags; flag < flags + COUNT(flags); flag++) {
        if ((flag->modes & mode) != 0 && (flag->modes & (mode - 1)) == 0)
            printf("      --%s %-*s %s\n", flag->name, 16 - (int)strlen(flag->name), flag->value,
                   flag->help);
    }
}

static void print_benchmark(const struct benchmark *benchmark)
{
    printf("  %-8s%s.\n          By default %zu rounds of %zu %s", benchmark->name,
           benchmark->summary, benchmark->usual.rounds, benchmark->usual.count, benchmark->counted);
    if (benchmark->held != NULL)
        printf(", and %zu %s", benchmark->usual.alive, benchmark->held);
    puts(".");

    AUTO(strlist_free) struct strlist ids = {0};
    for (const struct part *part = parts; part->run != NULL; part++) {
        if (text_equal(part->benchmark, benchmark->name))
            rows_split(part->rows, &ids);
    }
    int column = printf("          Rows:");
    for (size_t i = 0; i < ids.count; i++) {
        if (column + (int)strlen(ids.items[i]) >= HELP_WIDTH)
            column = printf("\n               ");
        column += printf(" %s", ids.items[i]);
    }
    putchar('\n');
}

static _Noreturn void print_help(void)
{
    puts("Usage: berth-bench BENCHMARK|all [FLAGS]\n"
         "       berth-bench churn URL [FLAGS]\n"
         "       berth-bench report FILE... [FLAGS]\n\n"
         "Measures berth beside its peers. It can also load a deployment of yours.\n\n"
         "A benchmark gives berth and a floor or a peer turns, and prints percentiles, their\n"
         "ratio and the target. It uses a state directory of its own. A wrong answer fails the\n"
         "run; a missed target does not. `tools/bench` installs the peers and runs them all.\n"
         "`report` joins what --json printed into one table.\n\n"
         "Benchmarks:");
    for (const struct benchmark *each = benchmarks; each->name != NULL; each++)
        print_benchmark(each);
    print_flags("Flags of a benchmark", MODE_COMPARE);
    puts("\nWith a URL, churn sends arrivals at a fixed rate. Each acquires a sandbox, calls Bash\n"
         "and releases it. None waits for another, so queueing shows in the latencies. Ctrl-C\n"
         "releases them all. The URL is https://HOST:PORT, http://HOST:PORT or unix:PATH; given\n"
         "--rate and no URL, it is $BERTH_URL.");
    print_flags("Flags of churn URL", MODE_DEPLOYMENT);
    print_flags("Flags of report", MODE_REPORT);
    puts("\nFlags of each:\n"
         "      --json              Print the figures as JSON\n"
         "  -h, --help              Print this\n\n"
         "Examples:\n"
         "  berth-bench start --rounds 3 --alive 50\n"
         "  berth-bench churn --rows sandbox-churn\n"
         "  berth-bench churn https://berth.example:8443 --token-file token --rate 50");
    exit(EXIT_SUCCESS);
}

static const char **value_of(const struct flag *flag, struct arguments *given)
{
    return (const char **)(void *)((char *)given + flag->offset);
}

static void parse_flags(int argc, char **argv, struct arguments *given)
{
    struct option options[COUNT(flags) + 3] = {
        [COUNT(flags)] = {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
    };
    /* Each has a code of its own, or an abbreviation that fits two would pass for the first. */
    for (size_t i = 0; i < COUNT(flags); i++) {
        int takes = *flags[i].value != '\0' ? required_argument : no_argument;
        options[i] = (struct option){flags[i].name, takes, NULL, FIRST_CODE + (int)i};
    }
    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (found == 'h')
            print_help();
        else if (found == 'j')
            given->json = true;
        else if (found == ':')
            bench_refuse("%s needs a value", argv[optind - 1]);
        else if (found == '?' && !text_starts_with(argv[optind - 1], "--"))
            bench_refuse("there is no flag -%c", optopt);
        else if (found == '?')
            bench_refuse("there is no flag %s", argv[optind - 1]);
        else
            *value_of(&flags[found - FIRST_CODE], given) = optarg != NULL ? optarg : "";
    }
    given->command = argv[optind];
    given->operands = argv + optind + (optind < argc);
}

static enum mode find_mode(const struct arguments *given)
{
    const char *operand = given->operands[0];
    if (text_equal(given->command, "report")) {
        if (operand == NULL)
            bench_refuse("report needs the files that --json printed");
        return MODE_REPORT;
    }
    if (text_equal(given->command, "churn") && (operand != NULL || given->rate != NULL) &&
        benchmark_named(operand) == NULL) {
        if (operand != NULL && given->operands[1] != NULL)
            bench_refuse("churn takes one URL");
        return MODE_DEPLOYMENT;
    }
    if (operand != NULL ||
        (benchmark_named(given->command) == NULL && !text_equal(given->command, "all")))
        bench_refuse("name one benchmark: start, churn, actors, proxy, policy or all");
    return MODE_COMPARE;
}

enum mode arguments_parse(int argc, char **argv, struct arguments *given)
{
    parse_flags(argc, argv, given);
    enum mode mode = find_mode(given);
    for (const struct flag *flag = flags; flag < flags + COUNT(flags); flag++) {
        if (*value_of(flag, given) == NULL || (flag->modes & mode) != 0)
            continue;
        if (flag->modes == MODE_DEPLOYMENT)
            bench_refuse("--%s is for `berth-bench churn URL`", flag->name);
        bench_refuse("--%s is not a flag of `%s%s`", flag->name, given->command,
                     mode == MODE_DEPLOYMENT ? " URL" : "");
    }
    return mode;
}

size_t arguments_size(const char *flag, const char *text, size_t usual, size_t least, size_t most)
{
    if (text == NULL)
        return usual;
    size_t value = text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;
    if (value < least || value > most)
        bench_refuse("--%s must be a whole number from %zu to %zu for this benchmark", flag, least,
                     most);
    return value;
}
