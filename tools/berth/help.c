/* berth help, and each command's --help. */
#include "tools/berth/help.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/buf.h"
#include "tools/berth/args.h"
#include "tools/berth/commands.h"

static const struct flag help_flag = {"help", 'h', .help = "Show this help"};

/* `-n, --namespace NAME`. The caller frees it. */
static char *flag_spelling(const struct flag *flag)
{
    struct buf out = {0};
    if (flag->letter != '\0')
        buf_printf(&out, "-%c, --%s", flag->letter, flag->name);
    else
        buf_printf(&out, "    --%s", flag->name);
    if (flag->value != NULL)
        buf_printf(&out, " %s", flag->value);
    return buf_take(&out);
}

static int flag_width(const struct flag *flag)
{
    AUTO(mem_free) char *spelling = flag_spelling(flag);
    return (int)strlen(spelling);
}

static void print_flag(const struct flag *flag, int width)
{
    AUTO(mem_free) char *spelling = flag_spelling(flag);
    printf("  %-*s  %s%s\n", width, spelling, flag->help, flag->repeats ? " (repeatable)" : "");
}

static void print_indented(const char *lines)
{
    for (size_t length; *lines != '\0'; lines += length + (lines[length] == '\n')) {
        length = strcspn(lines, "\n");
        printf("%s%.*s\n", lines[0] == ' ' || length == 0 ? "" : "  ", (int)length, lines);
    }
}

void help_print_command(const struct command *command)
{
    const char *synopsis = command->synopsis != NULL ? command->synopsis : "[FLAGS]";
    printf("%s.\n\nUsage: berth %s %s\n", command->summary, command->name, synopsis);
    if (command->description != NULL)
        printf("\n%s", command->description);

    int width = flag_width(&help_flag);
    flags_each(flag, command)
        width = MAX(width, flag_width(flag));
    printf("\nFlags:\n");
    flags_each(flag, command)
        print_flag(flag, width);
    print_flag(&help_flag, width);

    if (command->examples != NULL) {
        printf("\nExamples:\n");
        print_indented(command->examples);
    }
}

static void print_overview(void)
{
    printf("berth runs an agent's commands and tools in sandboxes, and brings its work back.\n"
           "\n"
           "Usage: berth COMMAND [FLAGS]\n"
           "\n"
           "Commands:\n");
    for (size_t i = 0; commands[i] != NULL; i++)
        printf("  %-10s  %s\n", commands[i]->name, commands[i]->summary);
    printf("\n"
           "Environment:\n"
           "  BERTH_STATE       The state directory (default: ~/.local/state/berth)\n"
           "  BERTH_URL         A remote service to use, in place of the local one\n"
           "  BERTH_TOKEN       Its bearer token\n"
           "  BERTH_TOKEN_FILE  A file that holds that token\n"
           "  BERTH_CA_FILE     The certificates to trust for it\n"
           "\n"
           "`berth COMMAND --help` tells more about each.\n");
}

static int run(const struct args *args, struct berth_error *err)
{
    if (args->operands.count == 0) {
        print_overview();
        return 0;
    }
    const struct command *command = commands_find(args->operands.items[0], err);
    if (command == NULL)
        return -1;
    help_print_command(command);
    return 0;
}

const struct command help_command = {
    .name = "help",
    .summary = "List the commands, or explain one",
    .synopsis = "[COMMAND]",
    .max_operands = 1,
    .run = run,
};
