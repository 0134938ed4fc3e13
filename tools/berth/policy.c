/* berth policy */
#include <stdio.h>
#include <string.h>

#include "proto/cedar/cedar.h"
#include "proto/cel/cel.h"
#include "proto/excerpt.h"
#include "proto/limits.h"
#include "runtime/base/text.h"
#include "runtime/io/zoneinfo.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

/* Answers one case with a new reference, or fails. */
typedef json_t *language_fn(const json_t *input, struct berth_error *err);

static const json_t *need_string(const json_t *input, const char *key, struct berth_error *err)
{
    const json_t *text = json_object_get(input, key);
    if (json_is_string(text))
        return text;
    berth_fail(err, BERTH_REASON_BAD_REQUEST, "a line must be an object with a string in \"%s\"",
               key);
    return NULL;
}

static json_t *answer_cel(const json_t *input, struct berth_error *err)
{
    const json_t *text = need_string(input, "expr", err);
    if (text == NULL)
        return NULL;
    const json_t *bindings = json_object_get(input, "bindings");
    if (bindings != NULL && !json_is_object(bindings) && !json_is_null(bindings)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "\"bindings\" must be an object");
        return NULL;
    }
    const struct cel_environment environment = {.read_zone = zoneinfo_read};
    AUTO(cel_free)
    struct cel_program *program =
        cel_compile(json_string_value(text), json_string_length(text), &environment, err);
    if (program == NULL)
        return NULL;
    json_t *value = cel_evaluate(program, (struct cel_input){.bindings = bindings}, err);
    return value != NULL ? json_pack("{s:o}", "value", value) : NULL;
}

static json_t *answer_cedar(const json_t *input, struct berth_error *err)
{
    const json_t *text = need_string(input, "policies", err);
    if (text == NULL)
        return NULL;
    AUTO(cedar_free)
    struct cedar_policies *policies =
        cedar_compile(json_string_value(text), json_string_length(text), err);
    struct cedar_request request = cedar_request_of(input);
    AUTO(cedar_answer_free) struct cedar_answer answer = {0};
    if (policies == NULL || cedar_authorize(policies, &request, &answer, err) < 0)
        return NULL;
    if (answer.fault.reason != NULL)
        output_progress("a policy was skipped: %s", answer.fault.message);
    return json_pack("{s:s}", "decision", answer.allow ? "allow" : "deny");
}

static const struct {
    const char *name;
    language_fn *answer;
} languages[] = {
    {"cel", answer_cel},
    {"cedar", answer_cedar},
};

static bool is_too_long(const struct buf *line)
{
    return line->length > LIMIT_RESOURCE_FILE;
}

/* Keeps at most one byte past the limit. False at the end of the input. */
static bool read_line(struct buf *line)
{
    buf_truncate(line, 0);
    int c;
    while ((c = getchar_unlocked()) != EOF && c != '\n')
        if (!is_too_long(line))
            buf_add_char(line, (char)c);
    if (!is_too_long(line) && text_starts_with(buf_text(line), "\ufeff"))
        buf_consume(line, strlen("\ufeff"));
    return c != EOF || line->length > 0;
}

static json_t *answer_line(language_fn *language, const struct buf *line)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *input = NULL;
    if (is_too_long(line))
        berth_fail(&err, BERTH_REASON_TOO_LARGE, "the line is past the limit of %d bytes",
                   LIMIT_RESOURCE_FILE);
    else
        input = json_parse_with_nul(line->data, line->length, &err);
    json_t *answer = input != NULL ? language(input, &err) : NULL;
    return answer != NULL ? answer : json_pack("{s:o}", "error", json_text(err.message));
}

static int answer_all(language_fn *language, struct berth_error *err)
{
    AUTO(buf_free) struct buf line = {0};
    while (read_line(&line)) {
        if (!is_too_long(&line) && strspn(buf_text(&line), " \t\r") == line.length)
            continue;
        AUTO(json_drop) json_t *answer = answer_line(language, &line);
        output_json_line(answer);
        if (output_flush(err) < 0)
            return -1;
    }
    return ferror(stdin) ? berth_fail_errno(err, BERTH_REASON_INTERNAL, "read stdin") : 0;
}

static int run(const struct args *args, struct berth_error *err)
{
    const char *name = args->operands.items[0];
    for (size_t i = 0; i < COUNT(languages); i++)
        if (text_equal(name, languages[i].name))
            return answer_all(languages[i].answer, err);
    return usage_fail(err, "the language must be cel or cedar, not %s", excerpt(name).text);
}

const struct command policy_command = {
    .name = "policy",
    .summary = "Evaluate CEL expressions or Cedar requests from stdin",
    .synopsis = "cel|cedar",
    .description =
        "Reads one JSON object a line, and prints a line for each. It needs no service.\n"
        "  cel    {\"expr\", \"bindings\"} gives {\"value\"}\n"
        "  cedar  {\"policies\", \"principal\", \"action\", \"resource\", \"context\", "
        "\"entities\"}\n"
        "         gives {\"decision\"}\n"
        "A line that fails gives {\"error\"}, and the command goes on.\n",
    .examples = "echo '{\"expr\": \"n + 1\", \"bindings\": {\"n\": 2}}' | berth policy cel\n"
                "berth policy cedar < requests.jsonl\n",
    .min_operands = 1,
    .max_operands = 1,
    .operand_words = "cel cedar",
    .run = run,
};
