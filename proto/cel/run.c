#include "proto/cel/run.h"

enum {
    ERROR_COST = 8
};

bool cel_has_room(struct cel_run *run, size_t size)
{
    if (run->arena->used + size > CEL_MEMORY_LIMIT && !cel_is_spent(run)) {
        run->out_of_memory = true;
        run->cost += CEL_COST_LIMIT + 1;
    }
    return !cel_is_spent(run);
}

struct cel_value cel_spent(void)
{
    return (struct cel_value){CEL_ERROR, .fault = {.message = "past a limit"}};
}

int cel_check_limits(const struct cel_run *run, struct berth_error *err)
{
    if (run->out_of_memory)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the expression is past its memory limit of %d MiB",
                          CEL_MEMORY_LIMIT >> 20);
    if (cel_is_spent(run))
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the expression is past its cost limit of %d steps", CEL_COST_LIMIT);
    return 0;
}

struct cel_value cel_error(struct cel_run *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    size_t length = cel_text_of(message).length;
    if (!cel_spend(run, ERROR_COST) || !cel_has_room(run, length))
        return cel_spent();
    const char *kept = arena_copy(run->arena, message, length);
    return (struct cel_value){CEL_ERROR, .fault = {.message = kept}};
}

struct cel_value *cel_new_values(struct cel_run *run, size_t count)
{
    size_t size = count * sizeof(struct cel_value);
    return cel_spend(run, count) && cel_has_room(run, size) ? arena_alloc(run->arena, size) : NULL;
}

struct cel_value cel_new_string(struct cel_run *run, const struct buf *built)
{
    if (!cel_spend_bytes(run, built->length) || !cel_has_room(run, built->length))
        return cel_spent();
    const char *bytes = arena_copy(run->arena, built->data, built->length);
    return cel_string((struct cel_text){bytes, built->length});
}

struct cel_value cel_new_optional(struct cel_run *run, const struct cel_value *held)
{
    struct cel_value *copy = cel_new_values(run, 1);
    if (copy == NULL)
        return cel_spent();
    *copy = *held;
    return (struct cel_value){CEL_OPTIONAL, .held = copy};
}
