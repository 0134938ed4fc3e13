/* berth completion: a script for each shell, made from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "runtime/base/text.h"
#include "tools/berth/args.h"
#include "tools/berth/commands.h"

static bool takes_path(const struct flag *flag)
{
    return text_equal(flag->value, "PATH") || text_equal(flag->value, "FILE");
}

/* Prints text inside single quotes, with a backslash before each of the `special` characters. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text != '\0'; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(special, *text) != NULL ? "\\" : "", *text);
    }
}

/* bash */

static void bash_flag_value(const struct command *command, const struct flag *flag)
{
    printf("    %s:--%s", command->name, flag->name);
    if (flag->letter != '\0')
        printf(" | %s:-%c", command->name, flag->letter);
    if (takes_path(flag))
        printf(") compopt -o default 2>/dev/null ;;\n");
    else
        printf(") words='%s' ;;\n", flag->choices != NULL ? flag->choices : "");
}

static void bash_command(const struct command *command)
{
    flags_each(flag, command)
        if (flag->value != NULL)
            bash_flag_value(command, flag);
    printf("    %s:*) words='%s' flags='--help", command->name,
           command->operand_words != NULL ? command->operand_words : "");
    flags_each(flag, command)
        printf(" --%s", flag->name);
    printf("' ;;\n");
}

static void print_bash(void)
{
    printf("_berth() {\n"
           "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
           "  local command=${COMP_WORDS[1]} words='' flags=''\n"
           "  ((COMP_CWORD > 1)) || command=help\n"
           "  case $command:$previous in\n"
           "    help:*) words='");
    for (size_t i = 0; commands[i] != NULL; i++)
        printf("%s ", commands[i]->name);
    printf("' ;;\n");
    for (size_t i = 0; commands[i] != NULL; i++)
        bash_command(commands[i]);
    printf("  esac\n"
           "  [[ $current == -* || -z $words ]] && words=$flags\n"
           "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -F _berth berth\n");
}

/* zsh */

static void zsh_flag(const struct flag *flag, const char *dashes, const char *name, int length)
{
    printf(" \\\n      '%s%s%.*s[", flag->repeats ? "*" : "", dashes, length, name);
    print_quoted(flag->help, "[]:\\");
    printf("]");
    if (flag->value != NULL) {
        printf(":");
        print_quoted(flag->value, ":");
        if (flag->choices != NULL)
            printf(":(%s)", flag->choices);
        else
            printf(":%s", takes_path(flag) ? "_files" : " ");
    }
    printf("'");
}

static void zsh_command(const struct command *command)
{
    printf("    %s) _arguments '--help[Show help]'", command->name);
    flags_each(flag, command) {
        zsh_flag(flag, "--", flag->name, (int)strlen(flag->name));
        if (flag->letter != '\0')
            zsh_flag(flag, "-", &flag->letter, 1);
    }
    if (command->operand_words != NULL)
        printf(" \\\n      '1:argument:(%s)'", command->operand_words);
    if (command->wraps_command)
        printf(" \\\n      '*::command:_normal'");
    printf(" ;;\n");
}

static void print_zsh(void)
{
    printf("#compdef berth\n"
           "_berth() {\n"
           "  local -a subcommands=(\n");
    for (size_t i = 0; commands[i] != NULL; i++) {
        printf("    '%s:", commands[i]->name);
        print_quoted(commands[i]->summary, "");
        printf("'\n");
    }
    printf("  )\n"
           "  if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
           "    _describe command subcommands\n"
           "    return\n"
           "  fi\n"
           "  shift words\n"
           "  ((CURRENT--))\n"
           "  case $words[1] in\n");
    for (size_t i = 0; commands[i] != NULL; i++)
        zsh_command(commands[i]);
    printf("  esac\n"
           "}\n"
           "if [[ $funcstack[1] == _berth ]]; then _berth; else compdef _berth berth; fi\n");
}

/* fish */

static void fish_rule(const struct command *command)
{
    printf("complete -c berth -n '__fish_seen_subcommand_from %s'", command->name);
}

static void fish_describe(const char *text)
{
    printf(" -d '");
    print_quoted(text, "\\");
    printf("'\n");
}

static void fish_command(const struct command *command)
{
    printf("complete -c berth -n __fish_use_subcommand -a %s", command->name);
    fish_describe(command->summary);
    flags_each(flag, command) {
        fish_rule(command);
        printf(" -l %s", flag->name);
        if (flag->letter != '\0')
            printf(" -s %c", flag->letter);
        if (flag->value != NULL)
            printf(" %s", takes_path(flag) ? "-rF" : "-x");
        if (flag->choices != NULL)
            printf(" -a '%s'", flag->choices);
        fish_describe(flag->help);
    }
    if (command->operand_words != NULL) {
        fish_rule(command);
        printf(" -a '%s'\n", command->operand_words);
    }
}

static void print_fish(void)
{
    printf("complete -c berth -f\n"
           "complete -c berth -s h -l help -d 'Show help'\n");
    for (size_t i = 0; commands[i] != NULL; i++)
        fish_command(commands[i]);
}

static int run(const struct args *args, struct berth_error *err)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};

    const char *shell = args->operands.items[0];
    for (size_t i = 0; i < COUNT(shells); i++) {
        if (text_equal(shells[i].name, shell)) {
            shells[i].print();
            return 0;
        }
    }
    return usage_fail(err, "no completion for \"%s\"; choose bash, zsh or fish", shell);
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print a shell's completion script",
    .synopsis = "bash|zsh|fish",
    .examples = "source <(berth completion bash)     # in ~/.bashrc\n"
                "source <(berth completion zsh)      # in ~/.zshrc, after compinit\n"
                "berth completion fish | source      # in ~/.config/fish/config.fish\n",
    .min_operands = 1,
    .max_operands = 1,
    .operand_words = "bash zsh fish",
    .run = run,
};
