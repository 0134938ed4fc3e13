/* size, type, the conversions, and optionals. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/cel/collection.h"
#include "proto/cel/function.h"
#include "proto/cel/print.h"
#include "runtime/base/text.h"

static struct cel_value identity(const struct cel_call *call)
{
    return call->args[0];
}

static struct cel_value size(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    if (value.kind == CEL_STRING)
        return cel_int((int64_t)cel_text_characters(value.text));
    return cel_int((int64_t)(value.kind == CEL_BYTES ? value.text.length : cel_count(value)));
}

static struct cel_value type(const struct cel_call *call)
{
    return (struct cel_value){CEL_TYPE, .type = call->args[0].kind};
}

/* In the conversions, the variant is the kind that is wanted. */
static struct cel_value unconvertible(const struct cel_call *call)
{
    const char *wanted = cel_type_name((enum cel_kind)call->variant);
    if (call->args[0].kind != CEL_STRING)
        return cel_error(call->run, "the number is out of the range of %s", wanted);
    return cel_error(call->run, "cannot convert %s to %s", cel_excerpt(call->args[0].text).text,
                     wanted);
}

/* Between int and uint. What both can hold has the same bits in each. */
static struct cel_value change_sign(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    value.kind = (enum cel_kind)call->variant;
    return value.integer >= 0 ? value : unconvertible(call);
}

static struct cel_value truncate_double(const struct cel_call *call)
{
    double real = call->args[0].real;
    if (call->variant == CEL_INT && real > -0x1p63 && real < 0x1p63)
        return cel_int((int64_t)real);
    if (call->variant == CEL_UINT && real >= 0 && real < 0x1p64)
        return cel_uint((uint64_t)real);
    return unconvertible(call);
}

static struct cel_value to_double(const struct cel_call *call)
{
    return cel_double(cel_number_as_double(call->args[0]));
}

static struct cel_value parse_number(const struct cel_call *call)
{
    struct cel_text given = call->args[0].text;
    AUTO(mem_free) char *text = mem_strndup(given.bytes, given.length);
    /* The C library takes more than CEL does. */
    bool starts_well =
        call->variant == CEL_UINT ? isdigit((unsigned char)*text) : isgraph((unsigned char)*text);
    if (!starts_well || strpbrk(text, "xX(") != NULL)
        return unconvertible(call);

    char *end;
    struct cel_value value;
    errno = 0;
    if (call->variant == CEL_DOUBLE)
        value = cel_double(strtod(text, &end));
    else if (call->variant == CEL_INT)
        value = cel_int(strtoll(text, &end, 10));
    else
        value = cel_uint(strtoull(text, &end, 10));
    bool overflows = errno == ERANGE && (value.kind != CEL_DOUBLE || isinf(value.real));
    return (size_t)(end - text) == given.length && !overflows ? value : unconvertible(call);
}

static struct cel_value parse_bool(const struct cel_call *call)
{
    static const char words[][6] = {"0",     "1",    "f",     "t",    "F",     "T",
                                    "false", "true", "False", "True", "FALSE", "TRUE"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (cel_text_equal(call->args[0].text, cel_text_of(words[i])))
            return cel_bool(i % 2 == 1);
    }
    return unconvertible(call);
}

static struct cel_value unix_seconds(const struct cel_call *call)
{
    return cel_int(call->args[0].time.seconds);
}

static struct cel_value to_string(const struct cel_call *call)
{
    AUTO(buf_free) struct buf text = {0};
    cel_print(&text, call->args[0]);
    cel_spend(call->run, CEL_PRINT_COST);
    return cel_new_string(call->run, &text);
}

static struct cel_value decode(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    if (!text_is_utf8(text.bytes, text.length))
        return cel_error(call->run, "the bytes are not UTF-8");
    return cel_string(text);
}

static struct cel_value encode(const struct cel_call *call)
{
    return (struct cel_value){CEL_BYTES, .text = call->args[0].text};
}

static struct cel_value optional(const struct cel_call *call)
{
    return call->count > 0 ? cel_new_optional(call->run, call->args)
                           : (struct cel_value){CEL_OPTIONAL, .held = NULL};
}

static struct cel_value has_value(const struct cel_call *call)
{
    return cel_bool(call->args[0].held != NULL);
}

static struct cel_value value_or(const struct cel_call *call)
{
    if (call->args[0].held != NULL)
        return *call->args[0].held;
    return call->count > 1 ? call->args[1] : cel_error(call->run, "the optional has no value");
}

static struct cel_value optional_or(const struct cel_call *call)
{
    return call->args[call->args[0].held == NULL];
}

const struct cel_function cel_standard_functions[] = {
    {"size", "s", .call = size},
    {"size", "l", .call = size},
    {"size", "m", .call = size},
    {"size", "y", size, .skims = true},
    {"size", "s.", .call = size},
    {"size", "l.", .call = size},
    {"size", "m.", .call = size},
    {"size", "y.", size, .skims = true},
    {"type", "*", type, .skims = true},
    {"dyn", "*", identity, .skims = true},

    {"int", "i", .call = identity},
    {"int", "u", change_sign, .variant = CEL_INT},
    {"int", "d", truncate_double, .variant = CEL_INT},
    {"int", "s", parse_number, .variant = CEL_INT},
    {"int", "t", .call = unix_seconds},
    {"uint", "u", .call = identity},
    {"uint", "i", change_sign, .variant = CEL_UINT},
    {"uint", "d", truncate_double, .variant = CEL_UINT},
    {"uint", "s", parse_number, .variant = CEL_UINT},
    {"double", "d", .call = identity},
    {"double", "i", .call = to_double},
    {"double", "u", .call = to_double},
    {"double", "s", parse_number, .variant = CEL_DOUBLE},
    {"bool", "b", .call = identity},
    {"bool", "s", parse_bool, .variant = CEL_BOOL},
    {"bytes", "y", identity, .skims = true},
    {"bytes", "s", encode, .skims = true},
    {"string", "s", identity, .skims = true},
    {"string", "y", .call = decode},
    {"string", "b", .call = to_string},
    {"string", "i", .call = to_string},
    {"string", "u", .call = to_string},
    {"string", "d", .call = to_string},
    {"string", "t", .call = to_string},
    {"string", "D", .call = to_string},

    {"optional.of", "*", optional, .skims = true},
    {"optional.none", "", .call = optional},
    {"hasValue", "o.", .call = has_value},
    {"value", "o.", .call = value_or},
    {"orValue", "o.*", value_or, .skims = true},
    {"or", "o.o", .call = optional_or},
    {0},
};
