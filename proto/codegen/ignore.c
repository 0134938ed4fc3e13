#include "proto/codegen/ignore.h"

#include <string.h>

#include "proto/codegen/glob.h"
#include "runtime/base/strlist.h"
#include "runtime/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    CHOICES_LIMIT = 1024
};

static void add_line(struct ignore_rules *rules, const char *line, size_t length,
                     size_t base_length)
{
    length -= length > 0 && line[length - 1] == '\r';
    while (length > 0 && line[length - 1] == ' ' && (length == 1 || line[length - 2] != '\\'))
        length--;
    if (length == 0 || line[0] == '#')
        return;

    struct ignore_rule rule = {.base_length = base_length, .negated = line[0] == '!'};
    size_t start = rule.negated;
    rule.directories_only = line[length - 1] == '/';
    length -= rule.directories_only;
    rule.anchored = memchr(line, '/', length) != NULL;
    start += start < length && line[start] == '/';
    if (start >= length)
        return;
    rule.pattern = mem_strndup(line + start, length - start);
    rules->items = mem_resize(rules->items, rules->count + 1, sizeof rule);
    rules->items[rules->count++] = rule;
}

void ignore_add(struct ignore_rules *rules, const char *text, size_t base_length)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    while (*text != '\0') {
        size_t length = strcspn(text, "\n");
        add_line(rules, text, length, base_length);
        text += length + (text[length] == '\n');
    }
}

/* Adds to `lines` one for each choice in the innermost braces. Returns whether there are any. */
static bool expand(const char *line, struct strlist *lines)
{
    const char *open = NULL;
    const char *close = line;
    for (; *close != '\0' && (*close != '}' || open == NULL); close++) {
        if (*close == '\\' && close[1] != '\0')
            close++;
        else if (*close == '{')
            open = close;
    }
    if (*close == '\0')
        return false;
    for (const char *choice = open + 1; choice <= close;) {
        const char *comma = memchr(choice, ',', (size_t)(close - choice));
        const char *end = comma != NULL ? comma : close;
        strlist_addf(lines, "%.*s%.*s%s", (int)(open - line), line, (int)(end - choice), choice,
                     close + 1);
        choice = end + 1;
    }
    return true;
}

bool ignore_add_choices(struct ignore_rules *rules, const char *line, size_t base_length)
{
    AUTO(strlist_free) struct strlist lines = {0};
    strlist_add(&lines, line);
    for (size_t i = 0; i < lines.count; i++) {
        if (lines.count > CHOICES_LIMIT)
            return false;
        if (!expand(lines.items[i], &lines))
            add_line(rules, lines.items[i], strlen(lines.items[i]), base_length);
    }
    return true;
}

void ignore_truncate(struct ignore_rules *rules, size_t count)
{
    while (rules->count > count)
        mem_free(&rules->items[--rules->count].pattern);
}

void ignore_free(struct ignore_rules *rules)
{
    ignore_truncate(rules, 0);
    mem_free(&rules->items);
}

static bool matches(const struct ignore_rule *rule, const char *path, bool is_directory)
{
    const char *below = path + rule->base_length;
    if (rule->directories_only && !is_directory)
        return false;
    if (rule->anchored && strchr(rule->pattern, '/') == NULL && strchr(below, '/') != NULL)
        return false;
    return glob_matches(rule->pattern, below);
}

enum ignore_verdict ignore_judge(const struct ignore_rules *rules, const char *path,
                                 bool is_directory)
{
    for (size_t i = rules->count; i-- > 0;)
        if (matches(&rules->items[i], path, is_directory))
            return rules->items[i].negated ? IGNORE_NEGATED : IGNORE_MATCHED;
    return IGNORE_UNMATCHED;
}
