#include "proto/codegen/findings.h"

#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

#define DIGITS "0123456789"

struct finding {
    const char *file;
    int64_t line, column;
    const char *rule, *message;
};

static void add(struct findings *findings, const struct finding *finding)
{
    const char *file = finding->file;
    if (text_starts_with(file, findings->root) && file[strlen(findings->root)] == '/')
        file += strlen(findings->root) + 1;
    AUTO(mem_free)
    char *text = mem_format("%s:%jd:%jd:%s: %s", file, (intmax_t)finding->line,
                            (intmax_t)finding->column, finding->rule, finding->message);
    AUTO(mem_free) char *line = text_printable(text, TEXT_ONE_LINE);
    map_put(&findings->lines, line, NULL);
}

static void parse_cargo(struct findings *findings, const char *line)
{
    AUTO(json_drop) json_t *record = json_parse(line, strlen(line), NULL);
    const json_t *message = json_object_get(record, "message");
    const char *code = json_get_text(json_object_get(message, "code"), "code");
    const json_t *spans = json_object_get(message, "spans");
    for (size_t i = 0; i < json_array_size(spans); i++) {
        const json_t *span = json_array_get(spans, i);
        struct finding finding = {
            .file = json_get_text(span, "file_name"),
            .line = json_get_int(span, "line_start", 0),
            .column = json_get_int(span, "column_start", 0),
            .rule = code != NULL ? code : json_get_text(message, "level"),
            .message = json_get_text(message, "message"),
        };
        if (json_get_bool(span, "is_primary", false) && finding.file != NULL &&
            finding.rule != NULL && finding.message != NULL) {
            add(findings, &finding);
            return;
        }
    }
}

/* Moves past a number and the character after it, if that is `after`. */
static bool take_number(char **text, char after, int64_t *out)
{
    size_t length = strspn(*text, DIGITS);
    if (length == 0 || length > 9 || (*text)[length] != after)
        return false;
    *out = strtol(*text, NULL, 10);
    *text += length + 1;
    return true;
}

static bool take_word(char **text, const char *word)
{
    if (!text_starts_with(*text, word))
        return false;
    *text += strlen(word);
    *text += strspn(*text, " ");
    return true;
}

/* Cuts a last word in `brackets` off the text, and returns it; or returns `fallback`. */
static const char *cut_bracketed(char *text, const char *brackets, const char *fallback)
{
    char *word = strrchr(text, ' ');
    char *last = text + strlen(text) - 1;
    if (word == NULL || word[1] != brackets[0] || *last != brackets[1])
        return fallback;
    *word = *last = '\0';
    return word + 2;
}

/* What follows a place: "warning: TEXT [RULE]", "F401 [*] TEXT" or "TEXT (RULE)". */
static void parse_text(char *text, struct finding *finding)
{
    size_t letters = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    size_t code = letters + strspn(text + letters, DIGITS);
    if (take_word(&text, "warning:")) {
        finding->rule = cut_bracketed(text, "[]", "warning");
    } else if (take_word(&text, "error:") || take_word(&text, "fatal error:")) {
        finding->rule = cut_bracketed(text, "[]", "error");
    } else if (letters > 0 && code > letters && text[code] == ' ') {
        finding->rule = text;
        text[code] = '\0';
        text += code + 1;
        take_word(&text, "[*]");
    } else {
        finding->rule = cut_bracketed(text, "()", "lint");
    }
    finding->message = text;
}

/* FILE:LINE:COL: TEXT, where the column is optional. */
static bool parse_place(struct findings *findings, char *line)
{
    char *colon = strchr(line, ':');
    if (colon == NULL || colon == line || line[0] == ' ' || line[0] == '\t')
        return false;
    char *text = colon + 1;
    struct finding finding = {.file = line};
    if (!take_number(&text, ':', &finding.line))
        return false;
    take_number(&text, ':', &finding.column);
    /* Compilers put notes and indented context under a finding. */
    if (text[0] != ' ' || text[1] == ' ' || text[1] == '\0' || text_starts_with(text, " note:"))
        return false;

    *colon = '\0';
    parse_text(text + 1, &finding);
    add(findings, &finding);
    return true;
}

/* "  LINE:COL  error  TEXT  RULE", under a line that names the file. */
static void parse_eslint(struct findings *findings, const char *file, char *text)
{
    struct finding finding = {.file = file, .rule = "error"};
    text += strspn(text, " ");
    if (!take_number(&text, ':', &finding.line) || !take_number(&text, ' ', &finding.column))
        return;
    text += strspn(text, " ");
    if (!take_word(&text, "error ") && !take_word(&text, "warning "))
        return;

    char *gap = strrchr(text, ' ');
    if (gap != NULL && gap > text && gap[-1] == ' ') {
        finding.rule = gap + 1;
        while (gap > text && *gap == ' ')
            *gap-- = '\0';
    }
    finding.message = text;
    add(findings, &finding);
}

void findings_parse(struct findings *findings, const char *output, size_t length)
{
    AUTO(buf_free) struct buf copy = {0};
    text_add_utf8(&copy, output, length);
    const char *heading = NULL;
    for (char *rest = copy.data, *line; (line = strsep(&rest, "\r\n")) != NULL;) {
        if (line[0] == '{')
            parse_cargo(findings, line);
        else if (line[0] == ' ' && heading != NULL)
            parse_eslint(findings, heading, line);
        else if (line[0] != '\0' && !parse_place(findings, line))
            heading = line;
    }
}

void findings_free(struct findings *findings)
{
    map_free(&findings->lines);
}
