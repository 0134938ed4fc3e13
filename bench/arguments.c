#include "bench/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/parts.h"
#include "runtime/base/text.h"

#define AT(member) offsetof(struct arguments, member)

enum {
    HELP_WIDTH = 96
};

/* The flags that take a value. The help lists each under the first of its modes. */
static const struct flag {
    const char *name, *value;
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
    puts(
        "Usage: berth-bench BENCHMARK|all [FLAGS]    Measure berth beside its peers\n"
        "       berth-bench report FILE... [FLAGS]   Join what --json printed into one table\n\n"
        "A benchmark measures berth and a floor or a peer in turns, and prints percentiles, their\n"
        "ratio and the target. It uses a state directory of its own. A wrong answer fails the\n"
        "run; a missed target does not. `tools/bench` installs the peers and runs them all.\n\n"
        "Benchmarks:");
    for (const struct benchmark *each = benchmarks; each->name != NULL; each++)
        print_benchmark(each);
    print_flags("Flags of a benchmark", MODE_COMPARE);
    print_flags("Flags of report", MODE_REPORT);
    puts("\nFlags of each:\n"
         "      --json              Print the figures as JSON\n"
         "  -h, --help              Print this\n\n"
         "Examples:\n"
         "  berth-bench start --rounds 3 --alive 50\n"
         "  berth-bench churn --rows sandbox-churn");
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
    for (size_t i = 0; i < COUNT(flags); i++)
        options[i] = (struct option){flags[i].name, required_argument, NULL, 'z' + 1 + (int)i};
    for (int index, found; (found = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (found == 'h')
            print_help();
        else if (found == 'j')
            given->json = true;
        else if (found == ':')
            bench_refuse("%s needs a value", argv[optind - 1]);
        else if (found == '?' && optopt != 0 && optopt != 'j' && optopt != 'h')
            bench_refuse("there is no flag -%c", optopt);
        else if (found == '?')
            bench_refuse("there is no flag %s", argv[optind - 1]);
        else
            *value_of(&flags[index], given) = optarg;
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
        if (*value_of(flag, given) != NULL && (flag->modes & mode) == 0)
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
