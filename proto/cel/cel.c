#include "proto/cel/cel.h"

#include "proto/cel/evaluate.h"
#include "proto/cel/export.h"
#include "proto/cel/parser.h"
#include "proto/cel/resolve.h"
#include "runtime/base/text.h"

struct cel_program {
    struct arena arena;
    struct source source;
    const struct cel_node *root;
    struct strlist used;
    bool (*read_zone)(const char *name, struct buf *out);
};

static int check_source(struct source source, struct berth_error *err)
{
    if (source.length > CEL_SOURCE_LIMIT)
        return source_fail(err, source, CEL_SOURCE_LIMIT,
                           "the expression is past the limit of %d bytes", CEL_SOURCE_LIMIT);
    for (size_t at = 0, length; at < source.length; at += length) {
        length = text_char_length(source.text + at, source.length - at);
        if (length == 0)
            return source_fail(err, source, at, "the expression is not UTF-8");
    }
    return 0;
}

struct cel_program *cel_compile(const char *text, size_t length,
                                const struct cel_environment *environment, struct berth_error *err)
{
    if (check_source((struct source){text, length}, err) < 0)
        return NULL;
    AUTO(cel_free) struct cel_program *program = mem_zalloc(sizeof *program);
    program->source = (struct source){arena_copy(&program->arena, text, length), length};
    program->read_zone = environment->read_zone;
    struct cel_node *root = cel_parse(program->source, &program->arena, err);

    struct cel_run run = {.read_zone = program->read_zone, .arena = &program->arena};
    const struct cel_resolver resolver = {program->source, environment->variables, &program->used,
                                          &run, err};
    if (root == NULL || cel_resolve(&resolver, root) < 0)
        return NULL;
    program->root = root;
    return mem_take(&program);
}

void cel_free(struct cel_program **program)
{
    if (*program == NULL)
        return;
    arena_free(&(*program)->arena);
    strlist_free(&(*program)->used);
    mem_free(program);
}

bool cel_uses(const struct cel_program *program, const char *variable)
{
    return strlist_has(&program->used, variable);
}

static int run_program(const struct cel_program *program, struct cel_run *run,
                       struct cel_value *out, struct berth_error *err)
{
    *out = cel_evaluate_tree(run, program->root);
    if (cel_check_limits(run, err) < 0)
        return -1;
    if (cel_failed(*out))
        return source_fail(err, program->source, out->fault.place - 1, "%s", out->fault.message);
    return 0;
}

json_t *cel_evaluate(const struct cel_program *program, struct cel_input input,
                     struct berth_error *err)
{
    AUTO(arena_free) struct arena arena = {0};
    struct cel_run run = {.input = input, .read_zone = program->read_zone, .arena = &arena};
    struct cel_value value;
    if (run_program(program, &run, &value, err) < 0)
        return NULL;
    AUTO(json_drop) json_t *result = cel_export(&run, value, err);
    return cel_check_limits(&run, err) < 0 ? NULL : mem_take(&result);
}

int cel_test(const struct cel_program *program, struct cel_input input, struct berth_error *err)
{
    AUTO(arena_free) struct arena arena = {0};
    struct cel_run run = {.input = input, .read_zone = program->read_zone, .arena = &arena};
    struct cel_value value;
    if (run_program(program, &run, &value, err) < 0)
        return -1;
    if (value.kind != CEL_BOOL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the result must be a bool, not %s",
                          cel_type_name(value.kind));
    return value.boolean;
}
