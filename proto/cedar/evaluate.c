/* Evaluates expressions, and decides a request. */
#include <string.h>

#include "proto/cedar/request.h"
#include "proto/cedar/tree.h"

enum {
    ERROR_COST = 16 /* For writing its message. */
};

static struct cedar_value evaluate(struct cedar_run *run, const struct cedar_expr *expr);

static struct cedar_value evaluate_collection(struct cedar_run *run, const struct cedar_expr *expr)
{
    struct cedar_value *items = arena_alloc(run->arena, expr->value.count * sizeof *items);
    size_t count = 0;
    for (const struct cedar_expr *part = expr->parts; part != NULL; part = part->next) {
        struct cedar_value item = evaluate(run, part);
        if (item.type == CEDAR_ERROR)
            return item;
        run->cost += 1 + (uint64_t)item.weight;
        if (run->cost > CEDAR_COST_LIMIT)
            return cedar_text(CEDAR_ERROR, "", 0);
        items[count++] = item;
    }
    return cedar_collection(expr->value.type, items, count);
}

static struct cedar_value evaluate_if(struct cedar_run *run, const struct cedar_expr *condition)
{
    struct cedar_value truth = evaluate(run, condition);
    if (truth.type == CEDAR_ERROR)
        return truth;
    if (truth.type == CEDAR_BOOL)
        return evaluate(run, truth.number ? condition->next : condition->next->next);
    run->error_offset = condition->offset;
    return cedar_error(run->arena, "`if` takes a boolean, not %s", cedar_type_name(truth.type));
}

static struct cedar_value evaluate_start(struct cedar_run *run, const struct cedar_expr *expr)
{
    switch (expr->start) {
    case CEDAR_START_VALUE:
        return expr->value;
    case CEDAR_START_VARIABLE:
        return run->variables[expr->variable];
    case CEDAR_START_COLLECTION:
        return evaluate_collection(run, expr);
    default:
        return evaluate_if(run, expr->parts);
    }
}

static bool is_skipped(const struct cedar_step *step, const struct cedar_value *left)
{
    if (step->guard == CEDAR_GUARD_IS)
        return left->type == CEDAR_ENTITY && cedar_compare(left->items, &step->type_name) != 0;
    return step->guard != CEDAR_GUARD_NONE && left->type == CEDAR_BOOL &&
           left->number == (step->guard == CEDAR_GUARD_OR);
}

static struct cedar_value evaluate(struct cedar_run *run, const struct cedar_expr *expr)
{
    struct cedar_value value = evaluate_start(run, expr);
    for (const struct cedar_step *step = expr->steps; step != NULL && value.type != CEDAR_ERROR;
         step = step->next) {
        if (is_skipped(step, &value)) {
            value = cedar_bool(step->guard == CEDAR_GUARD_OR);
            continue;
        }
        struct cedar_value operand = step->operand != NULL ? evaluate(run, step->operand) : value;
        if (operand.type == CEDAR_ERROR)
            return operand;
        run->error_offset = step->offset;
        value = cedar_apply(run, step->operation, value, operand);
    }
    return value;
}

int cedar_authorize(const struct cedar_policies *policies, const struct cedar_request *request,
                    struct cedar_answer *answer, struct berth_error *err)
{
    AUTO(arena_free) struct arena arena = {0};
    struct cedar_run run = {.arena = &arena};
    if (cedar_request_read(request, &run, err) < 0)
        return -1;

    bool permitted = false;
    for (const struct cedar_policy *policy = policies->first;
         policy != NULL && answer->forbid == NULL; policy = policy->next) {
        struct cedar_value applies = evaluate(&run, policy->condition);
        if (run.cost > CEDAR_COST_LIMIT)
            return berth_fail(err, BERTH_REASON_TOO_LARGE,
                              "the decision is past the limit of %d steps", CEDAR_COST_LIMIT);
        if (applies.type == CEDAR_ERROR) {
            run.cost += ERROR_COST;
            if (answer->fault.reason == NULL)
                source_fail(&answer->fault, policies->source, run.error_offset, "%s",
                            applies.bytes);
        } else if (applies.number && policy->forbids) {
            answer->forbid = policy;
        } else if (applies.number) {
            permitted = true;
        }
    }
    answer->allow = permitted && answer->forbid == NULL;
    return 0;
}

void cedar_answer_free(struct cedar_answer *answer)
{
    berth_error_clear(&answer->fault);
}

const char *cedar_annotation(const struct cedar_policy *policy, const char *name)
{
    const struct cedar_value *text =
        cedar_record_get(policy->annotations, cedar_text(CEDAR_STRING, name, strlen(name)));
    return text != NULL ? text->bytes : NULL;
}
