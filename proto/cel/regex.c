/* `matches`. PCRE2's backtracking matcher is quick on nearly everything, and is given work in
 * proportion to the text. If that runs out, its one-pass matcher, which is slower but never takes
 * exponential time, starts again. Both report each item that they try, and the run pays for it. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "proto/cel/function.h"
#include "proto/cel/re2.h"

enum {
    COMPILE_COST_PER_BYTE = 8,
    BACKTRACKING_HEAP_KIB = 1024,
    WORKSPACE_INTS = 6 * 4096, /* Six for each state. */

    /* Work is metered more finely than in steps. Passing over one byte is a tick. */
    TICKS_PER_STEP = CEL_BYTES_PER_STEP,
    TICKS_PER_ITEM = 16,
    BACKTRACKING_TICKS = 256 * TICKS_PER_ITEM,
    BACKTRACKING_TICKS_PER_BYTE = 4 * TICKS_PER_ITEM,
};

struct regex {
    const char *pattern; /* In PCRE2's syntax. */
    const pcre2_code *code;
    /* A count can pass over that many bytes, and then fail, between two reports. */
    uint64_t item_ticks;
};

struct meter {
    uint64_t ticks, most, item_ticks;
    bool is_one_pass;
    size_t position;
    uint64_t states; /* At that position. Each is compared with those before it. */
};

static void *allocate(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void release(void *block UNUSED, void *arena UNUSED)
{
}

/* The code lives in the run's arena. */
static const pcre2_code *compile(struct cel_run *run, const char *pattern, uint32_t options,
                                 int *fault)
{
    pcre2_compile_context *context =
        pcre2_compile_context_create(pcre2_general_context_create(allocate, release, run->arena));
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    options |= PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_AUTO_CALLOUT;
    size_t offset;
    return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, fault, &offset,
                         context);
}

static struct cel_value describe(struct cel_run *run, const char *what, int fault)
{
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(fault, message, sizeof message);
    return cel_error(run, "%s: %s", what, (const char *)message);
}

static struct cel_value prepare(struct cel_run *run, struct cel_text pattern)
{
    if (!cel_spend(run, COMPILE_COST_PER_BYTE * (pattern.length + 1)) || !cel_has_room(run, 0))
        return cel_spent();
    struct re2_translation translation = {0};
    const char *wrong = re2_translate(pattern, &translation);
    struct regex *regex = arena_alloc(run->arena, sizeof *regex);
    regex->pattern = arena_copy(run->arena, translation.pattern.data, translation.pattern.length);
    regex->item_ticks = TICKS_PER_ITEM + (uint64_t)translation.largest_count;
    buf_free(&translation.pattern);
    if (wrong != NULL)
        return cel_error(run, "bad pattern %s: %s", cel_excerpt(pattern).text, wrong);

    int fault;
    regex->code = compile(run, regex->pattern, 0, &fault);
    if (regex->code == NULL)
        return describe(run, "bad pattern", fault);
    return (struct cel_value){CEL_PREPARED, .prepared = regex};
}

static int on_item(pcre2_callout_block *block, void *data)
{
    struct meter *meter = data;
    size_t position = block->current_position;
    meter->states = meter->is_one_pass && position == meter->position ? meter->states + 1 : 0;
    meter->ticks += meter->item_ticks + meter->states;
    meter->ticks += position > meter->position ? position - meter->position : 0;
    meter->position = position;
    return meter->ticks > meter->most ? PCRE2_ERROR_CALLOUT : 0;
}

/* Returns as pcre2_match does. */
static int match(struct cel_run *run, const pcre2_code *code, struct cel_text text,
                 struct meter meter)
{
    uint64_t affordable = (CEL_COST_LIMIT + 1 - run->cost) * TICKS_PER_STEP;
    meter.most = meter.most < affordable ? meter.most : affordable;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    int result = PCRE2_ERROR_NOMEMORY;
    if (data != NULL && context != NULL) {
        pcre2_set_callout(context, on_item, &meter);
        pcre2_set_heap_limit(context, BACKTRACKING_HEAP_KIB);
        PCRE2_SPTR subject = (PCRE2_SPTR)text.bytes;
        AUTO(mem_free)
        int *workspace = meter.is_one_pass ? mem_array(WORKSPACE_INTS, sizeof(int)) : NULL;
        if (meter.is_one_pass)
            result = pcre2_dfa_match(code, subject, text.length, 0,
                                     PCRE2_NO_UTF_CHECK | PCRE2_DFA_SHORTEST, data, context,
                                     workspace, WORKSPACE_INTS);
        else
            result = pcre2_match(code, subject, text.length, 0, PCRE2_NO_UTF_CHECK, data, context);
    }
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    cel_spend(run, 1 + meter.ticks / TICKS_PER_STEP);
    return result;
}

/* The search for a start is made part of the pattern, so that the text is read only once. */
static int match_in_one_pass(struct cel_run *run, const struct regex *regex, struct cel_text text)
{
    AUTO(mem_free) char *pattern = mem_format("(?s).*(?-s:%s)", regex->pattern);
    if (!cel_spend(run, cel_text_of(pattern).length) || !cel_has_room(run, 0))
        return PCRE2_ERROR_CALLOUT;
    int fault;
    const pcre2_code *code = compile(run, pattern, PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS, &fault);
    if (code == NULL)
        return PCRE2_ERROR_NOMEMORY;
    struct meter meter = {.most = UINT64_MAX, .item_ticks = regex->item_ticks, .is_one_pass = true};
    return match(run, code, text, meter);
}

static struct cel_value matches(const struct cel_call *call)
{
    const struct regex *regex = call->prepared;
    struct cel_text text = call->args[0].text;
    if (cel_is_spent(call->run))
        return cel_spent();
    struct meter meter = {.most = BACKTRACKING_TICKS + BACKTRACKING_TICKS_PER_BYTE * text.length,
                          .item_ticks = regex->item_ticks};
    int result = match(call->run, regex->code, text, meter);
    if (result < PCRE2_ERROR_NOMATCH)
        result = match_in_one_pass(call->run, regex, text);
    if (result < PCRE2_ERROR_NOMATCH)
        return describe(call->run, "the pattern is too complex", result);
    return cel_bool(result >= 0);
}

const struct cel_function cel_regex_functions[] = {
    {"matches", "s.s", matches, .prepare = prepare},
    {"matches", "ss", matches, .prepare = prepare},
    {0},
};
