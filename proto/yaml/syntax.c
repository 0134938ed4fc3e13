#include "proto/yaml/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"
#include "runtime/base/text.h"

/* What to do about a line that has a common fault, for which libyaml's words are no help. */
static const char *advice_for(const char *line)
{
    const char *start = line + strspn(line, " \t");
    if (text_starts_with(start, "```"))
        return "remove the Markdown fence";
    if (text_starts_with(start, "//") || text_starts_with(start, "/*"))
        return "a comment begins with #";
    if (*start != '#' && strstr(start, NO_BREAK_SPACE) != NULL)
        return "this line has a no-break space; type an ordinary one in its place";
    return NULL;
}

/* libyaml may notice a fault one line late, so this looks at that line and the one before. */
static const char *find_advice(struct yaml_source source, size_t *line)
{
    const char *at = source.bytes;
    const char *end = at + source.length;
    for (size_t number = source.first_line; number <= *line && at < end; number++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *next = newline != NULL ? newline + 1 : end;
        if (number + 1 >= *line) {
            AUTO(mem_free) char *text = mem_strndup(at, (size_t)(next - at));
            if (advice_for(text) != NULL) {
                *line = number;
                return advice_for(text);
            }
        }
        at = next;
    }
    return NULL;
}

static bool stopped_at_tab(const yaml_parser_t *parser)
{
    return parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer < parser->buffer.last &&
           *parser->buffer.pointer == '\t';
}

int syntax_fail(const yaml_parser_t *parser, struct yaml_source source, size_t *line,
                struct berth_error *err)
{
    if (parser->error == YAML_MEMORY_ERROR)
        abort();
    *line = source.first_line;
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset && i < source.length; i++)
            *line += source.bytes[i] == '\n';
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s; save the file as UTF-8 text",
                          parser->problem);
    }

    *line += parser->problem_mark.line;
    const char *advice =
        stopped_at_tab(parser) ? "indent with spaces, not tabs" : find_advice(source, line);
    if (advice != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad YAML: %s", advice);
    if (parser->context == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad YAML at column %zu: %s",
                          parser->problem_mark.column + 1, parser->problem);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad YAML at column %zu: %s %s from line %zu",
                      parser->problem_mark.column + 1, parser->problem, parser->context,
                      source.first_line + parser->context_mark.line);
}
