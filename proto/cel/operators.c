#include "proto/cel/operators.h"

#include <math.h>
#include <string.h>

#include "proto/cel/collection.h"
#include "proto/cel/print.h"
#include "proto/cel/time.h"

static struct cel_value mismatch(struct cel_run *run, enum cel_symbol symbol, struct cel_value a,
                                 struct cel_value b)
{
    return cel_error(run, "no such overload: %s %s %s", cel_type_name(a.kind), cel_spelling(symbol),
                     cel_type_name(b.kind));
}

struct cel_value cel_unary(struct cel_run *run, enum cel_symbol symbol, struct cel_value operand)
{
    if (cel_failed(operand))
        return operand;
    if (symbol == CEL_NOT && operand.kind == CEL_BOOL)
        return cel_bool(!operand.boolean);
    if (symbol == CEL_MINUS && operand.kind == CEL_DOUBLE)
        return cel_double(-operand.real);
    if (symbol == CEL_MINUS && operand.kind == CEL_INT)
        return cel_binary(run, CEL_MINUS, cel_int(0), operand);
    return cel_error(run, "no such overload: %s%s", cel_spelling(symbol),
                     cel_type_name(operand.kind));
}

/* Both are ints, or both are uints. */
static struct cel_value whole_arithmetic(struct cel_run *run, enum cel_symbol symbol,
                                         struct cel_value a, struct cel_value b)
{
    bool is_int = a.kind == CEL_INT;
    __int128 x = is_int ? (__int128)a.integer : (__int128)a.natural;
    __int128 y = is_int ? (__int128)b.integer : (__int128)b.natural;
    __int128 result;
    bool overflows = false;
    if (symbol == CEL_PLUS || symbol == CEL_MINUS) {
        result = symbol == CEL_PLUS ? x + y : x - y;
    } else if (symbol == CEL_TIMES) {
        overflows = __builtin_mul_overflow(x, y, &result);
    } else if (y == 0) {
        return cel_error(run, "%s by zero", symbol == CEL_DIVIDE ? "division" : "modulus");
    } else {
        overflows = x == INT64_MIN && y == -1;
        result = symbol == CEL_DIVIDE ? x / y : x % y;
    }
    if (overflows || (is_int ? result != (int64_t)result : result != (uint64_t)result))
        return cel_error(run, "%s overflow", cel_type_name(a.kind));
    return is_int ? cel_int((int64_t)result) : cel_uint((uint64_t)result);
}

static double real_arithmetic(enum cel_symbol symbol, double x, double y)
{
    if (symbol == CEL_PLUS || symbol == CEL_MINUS)
        return symbol == CEL_PLUS ? x + y : x - y;
    return symbol == CEL_TIMES ? x * y : x / y;
}

static struct cel_value join_texts(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    size_t length = a.text.length + b.text.length;
    if (!cel_spend_bytes(run, length) || !cel_has_room(run, length))
        return cel_spent();
    char *bytes = arena_alloc(run->arena, length);
    memcpy(bytes, a.text.bytes, a.text.length);
    memcpy(bytes + a.text.length, b.text.bytes, b.text.length);
    return (struct cel_value){a.kind, .text = {bytes, length}};
}

static struct cel_value join_lists(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    size_t split = cel_count(a);
    size_t count = split + cel_count(b);
    struct cel_value *values = cel_new_values(run, count);
    if (values == NULL)
        return cel_spent();
    for (size_t i = 0; i < count; i++)
        values[i] = i < split ? cel_item(run, a, i) : cel_item(run, b, i - split);
    return cel_list(values, count);
}

static bool is_time(struct cel_value value)
{
    return value.kind == CEL_TIMESTAMP || value.kind == CEL_DURATION;
}

static struct cel_value time_arithmetic(struct cel_run *run, enum cel_symbol symbol,
                                        struct cel_value a, struct cel_value b)
{
    if (symbol == CEL_PLUS && (a.kind == CEL_DURATION || b.kind == CEL_DURATION))
        return cel_time_from_nanos(run, a.kind == b.kind ? CEL_DURATION : CEL_TIMESTAMP,
                                   cel_time_nanos(a) + cel_time_nanos(b));
    if (symbol == CEL_MINUS && (a.kind == CEL_TIMESTAMP || b.kind == CEL_DURATION))
        return cel_time_from_nanos(run, a.kind == b.kind ? CEL_DURATION : CEL_TIMESTAMP,
                                   cel_time_nanos(a) - cel_time_nanos(b));
    return mismatch(run, symbol, a, b);
}

static struct cel_value arithmetic(struct cel_run *run, enum cel_symbol symbol, struct cel_value a,
                                   struct cel_value b)
{
    if (is_time(a) && is_time(b))
        return time_arithmetic(run, symbol, a, b);
    if (a.kind != b.kind)
        return mismatch(run, symbol, a, b);
    if (a.kind == CEL_INT || a.kind == CEL_UINT)
        return whole_arithmetic(run, symbol, a, b);
    if (a.kind == CEL_DOUBLE && symbol != CEL_REMAINDER)
        return cel_double(real_arithmetic(symbol, a.real, b.real));
    if (symbol == CEL_PLUS && (a.kind == CEL_STRING || a.kind == CEL_BYTES))
        return join_texts(run, a, b);
    if (symbol == CEL_PLUS && a.kind == CEL_LIST)
        return join_lists(run, a, b);
    return mismatch(run, symbol, a, b);
}

static struct cel_value relation(struct cel_run *run, enum cel_symbol symbol, struct cel_value a,
                                 struct cel_value b)
{
    int order;
    if (!cel_compare(run, a, b, &order))
        return cel_is_number(a) && cel_is_number(b) ? cel_error(run, "NaN has no order")
                                                    : mismatch(run, symbol, a, b);
    if (order == 0)
        return cel_bool(symbol == CEL_AT_MOST || symbol == CEL_AT_LEAST);
    return cel_bool((order < 0) == (symbol == CEL_LESS || symbol == CEL_AT_MOST));
}

static struct cel_value membership(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    struct cel_value unused;
    if (b.kind == CEL_MAP)
        return cel_bool(cel_lookup(run, b, a, &unused));
    if (b.kind != CEL_LIST)
        return mismatch(run, CEL_IN, a, b);
    for (struct cel_cursor at = {.over = b}; cel_next(run, &at);) {
        if (cel_equal(run, a, at.item))
            return cel_bool(true);
    }
    return cel_bool(false);
}

struct cel_value cel_binary(struct cel_run *run, enum cel_symbol symbol, struct cel_value a,
                            struct cel_value b)
{
    if (symbol == CEL_EQUAL || symbol == CEL_NOT_EQUAL)
        return cel_bool(cel_equal(run, a, b) == (symbol == CEL_EQUAL));
    if (symbol == CEL_IN)
        return membership(run, a, b);
    return symbol < CEL_IN ? relation(run, symbol, a, b) : arithmetic(run, symbol, a, b);
}

static struct cel_value refuse_key(struct cel_run *run, const char *fault, struct cel_value key)
{
    if (key.kind == CEL_STRING)
        return cel_error(run, "%s: %s", fault, cel_excerpt(key.text).text);
    AUTO(buf_free) struct buf text = {0};
    if (cel_is_number(key) || key.kind == CEL_BOOL)
        cel_print(&text, key);
    else
        buf_printf(&text, "a value of type %s", cel_type_name(key.kind));
    return cel_error(run, "%s: %s", fault, text.data);
}

static bool is_whole(struct cel_value value)
{
    return cel_is_number(value) && (value.kind != CEL_DOUBLE || value.real == floor(value.real));
}

static bool find_item(struct cel_run *run, struct cel_value list, struct cel_value key,
                      struct cel_value *out)
{
    double index = cel_number_as_double(key);
    bool found = index >= 0 && index < (double)cel_count(list);
    if (found)
        *out = cel_item(run, list, (size_t)index);
    return found;
}

struct cel_value cel_index(struct cel_run *run, struct cel_value operand, struct cel_value key,
                           bool optional)
{
    if (operand.kind == CEL_OPTIONAL)
        return operand.held != NULL ? cel_index(run, *operand.held, key, true) : operand;
    bool is_map = operand.kind == CEL_MAP;
    if (!is_map && (operand.kind != CEL_LIST || !is_whole(key))) {
        AUTO(mem_free) char *fault = mem_format("%s has no such key", cel_type_name(operand.kind));
        return refuse_key(run, fault, key);
    }
    struct cel_value value;
    if (is_map ? cel_lookup(run, operand, key, &value) : find_item(run, operand, key, &value))
        return optional ? cel_new_optional(run, &value) : value;
    if (optional)
        return (struct cel_value){CEL_OPTIONAL, .held = NULL};
    return refuse_key(run, is_map ? "no such key" : "index out of range", key);
}

struct cel_value cel_has_field(struct cel_run *run, struct cel_value operand, struct cel_text name)
{
    if (operand.kind == CEL_OPTIONAL)
        return operand.held != NULL ? cel_has_field(run, *operand.held, name) : cel_bool(false);
    if (operand.kind != CEL_MAP)
        return cel_error(run, "has needs a map, not %s", cel_type_name(operand.kind));
    return membership(run, cel_string(name), operand);
}

struct cel_value cel_make_map(struct cel_run *run, const struct cel_value *pairs, size_t count)
{
    struct cel_value map = {CEL_MAP, .items = {pairs, 0}};
    for (; map.items.count < count; map.items.count++) {
        struct cel_value key = pairs[2 * map.items.count];
        if (key.kind != CEL_STRING && key.kind != CEL_INT && key.kind != CEL_UINT &&
            key.kind != CEL_BOOL)
            return cel_error(run, "a map's key cannot be of type %s", cel_type_name(key.kind));
        if (membership(run, key, map).boolean)
            return refuse_key(run, "repeated key", key);
    }
    return map;
}
