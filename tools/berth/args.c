#include "tools/berth/args.h"

#include <string.h>

#include "proto/nearest.h"
#include "runtime/base/text.h"

static size_t flag_count(const struct command *command)
{
    size_t count = 0;
    while (command->flags != NULL && command->flags[count] != NULL)
        count++;
    return count;
}

static struct strlist *values_of(const struct args *args, const struct flag *flag)
{
    for (size_t i = 0, count = flag_count(args->command); i < count; i++)
        if (args->command->flags[i] == flag)
            return &args->values[i];
    return NULL;
}

const struct strlist *args_list(const struct args *args, const struct flag *flag)
{
    static const struct strlist none;
    const struct strlist *values = values_of(args, flag);
    return values != NULL ? values : &none;
}

bool args_has(const struct args *args, const struct flag *flag)
{
    return args_list(args, flag)->count > 0;
}

const char *args_text(const struct args *args, const struct flag *flag, const char *fallback)
{
    const struct strlist *values = args_list(args, flag);
    return values->count > 0 ? values->items[0] : fallback;
}

/* The flag that `word` names, with in *value what is attached to it, if anything is. */
static const struct flag *find_flag(const struct command *command, const char *word,
                                    const char **value)
{
    flags_each(flag, command) {
        size_t length = strlen(flag->name);
        if (word[1] == flag->letter) {
            *value = word[2] == '\0' ? NULL : word + 2 + (word[2] == '=');
            return flag;
        }
        if (word[1] == '-' && strcspn(word + 2, "=") == length &&
            text_starts_with(word + 2, flag->name)) {
            *value = word[2 + length] == '=' ? word + 3 + length : NULL;
            return flag;
        }
    }
    return NULL;
}

/* Shows only the flag's name, since its value may be a secret. */
static int refuse_flag(const struct command *command, const char *word, struct berth_error *err)
{
    AUTO(mem_free) char *written = mem_strndup(word, strcspn(word, "="));
    AUTO(strlist_free) struct strlist names = {0};
    flags_each(flag, command)
        strlist_add(&names, flag->name);
    strlist_add(&names, "help");

    const char *nearest = nearest_name(written + strspn(written, "-"), &names);
    if (nearest == NULL)
        return usage_fail(err, "unknown flag %s", written);
    return usage_fail(err, "unknown flag %s; did you mean --%s?", written, nearest);
}

static bool is_choice(const char *choices, const char *value)
{
    AUTO(mem_free) char *all = mem_format(" %s ", choices);
    AUTO(mem_free) char *one = mem_format(" %s ", value);
    return strchr(value, ' ') == NULL && strstr(all, one) != NULL;
}

static int add_value(struct args *args, const struct flag *flag, const char *value,
                     struct berth_error *err)
{
    if (flag->value == NULL && value != NULL)
        return usage_fail(err, "--%s takes no value", flag->name);
    if (flag->value != NULL && (value == NULL || value[0] == '\0'))
        return usage_fail(err, "--%s needs a value: --%s %s", flag->name, flag->name, flag->value);
    if (flag->choices != NULL && value != NULL && !is_choice(flag->choices, value))
        return usage_fail(err, "--%s cannot be \"%s\"; it takes: %s", flag->name, value,
                          flag->choices);
    if (!flag->repeats && args_has(args, flag))
        return usage_fail(err, "--%s is given twice", flag->name);

    strlist_add(values_of(args, flag), value != NULL ? value : "");
    return 0;
}

/* Reads the flag at **words, and leaves *words at the last word that it took. */
static int read_flag(struct args *args, char *const **words, struct berth_error *err)
{
    const char *value = NULL;
    const struct flag *flag = find_flag(args->command, **words, &value);
    if (flag == NULL)
        return refuse_flag(args->command, **words, err);
    if (flag->value != NULL && value == NULL && (*words)[1] != NULL)
        value = *++*words;
    return add_value(args, flag, value, err);
}

static int check_operands(const struct args *args, struct berth_error *err)
{
    const struct command *command = args->command;
    if (args->operands.count > command->max_operands)
        return usage_fail(err, "unexpected argument \"%s\"; write berth %s %s",
                          args->operands.items[command->max_operands], command->name,
                          command->synopsis != NULL ? command->synopsis : "[FLAGS]");
    if (args->operands.count < command->min_operands)
        return usage_fail(err, "an argument is missing: berth %s %s", command->name,
                          command->synopsis);
    return 0;
}

int args_parse(const struct command *command, char *const *words, struct args *out,
               struct berth_error *err)
{
    out->command = command;
    out->values = mem_array(flag_count(command), sizeof *out->values);

    for (bool flags_ended = false; *words != NULL; words++) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            strlist_add(&out->operands, word);
            flags_ended = flags_ended || command->wraps_command;
        } else if (text_equal(word, "--")) {
            flags_ended = true;
        } else if (text_equal(word, "--help") || text_equal(word, "-h")) {
            out->wants_help = true;
            return 0;
        } else if (read_flag(out, &words, err) < 0) {
            return -1;
        }
    }
    return check_operands(out, err);
}

void args_free(struct args *args)
{
    for (size_t i = 0; args->values != NULL && i < flag_count(args->command); i++)
        strlist_free(&args->values[i]);
    mem_free(&args->values);
    strlist_free(&args->operands);
}
