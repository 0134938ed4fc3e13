/* string.format(list), as the specification of the strings extension has it. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/cel/collection.h"
#include "proto/cel/print.h"
#include "runtime/base/text.h"

enum {
    DEFAULT_PRECISION = 6,
    MOST_PRECISION = 1100 /* No double has more places. */
};

/* Each add_ function returns false if its value does not suit it, or past a limit. */
static bool add_any(struct cel_run *run, struct buf *out, struct cel_value value);

static bool add_unless_finite(struct buf *out, double real)
{
    if (!isfinite(real))
        buf_add_text(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    return !isfinite(real);
}

/* A run of bytes that are not UTF-8 becomes one U+FFFD. */
static void add_decoded(struct buf *out, struct cel_text text)
{
    bool after_fault = false;
    for (size_t at = 0; at < text.length;) {
        size_t length = text_char_length(text.bytes + at, text.length - at);
        if (length > 0)
            buf_add(out, text.bytes + at, length);
        else if (!after_fault)
            buf_add_text(out, "\xef\xbf\xbd");
        after_fault = length == 0;
        at += length + after_fault;
    }
}

static bool add_list(struct cel_run *run, struct buf *out, struct cel_value list)
{
    buf_add_char(out, '[');
    for (struct cel_cursor at = {.over = list}; cel_next(run, &at);) {
        buf_add_text(out, at.visited > 1 ? ", " : "");
        if (!add_any(run, out, at.item))
            return false;
    }
    buf_add_char(out, ']');
    return true;
}

static int order_keys(const void *a, const void *b)
{
    return cel_text_order(((const struct cel_value *)a)->text, ((const struct cel_value *)b)->text);
}

static bool add_map(struct cel_run *run, struct buf *out, struct cel_value map)
{
    size_t count = cel_count(map);
    struct cel_value *pairs = cel_new_values(run, 2 * count);
    if (pairs == NULL)
        return false;
    struct cel_value *pair = pairs;
    for (struct cel_cursor at = {.over = map}; cel_next(run, &at); pair += 2) {
        AUTO(buf_free) struct buf key = {0};
        add_any(run, &key, at.item);
        pair[0] = cel_new_string(run, &key);
        pair[1] = at.mapped;
    }
    if (cel_is_spent(run))
        return false;
    qsort(pairs, count, 2 * sizeof *pairs, order_keys);

    buf_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        buf_add(out, pairs[2 * i].text.bytes, pairs[2 * i].text.length);
        buf_add_text(out, ": ");
        if (!add_any(run, out, pairs[2 * i + 1]))
            return false;
    }
    buf_add_char(out, '}');
    return true;
}

static bool add_any(struct cel_run *run, struct buf *out, struct cel_value value)
{
    if (!cel_spend(run, CEL_PRINT_COST) || !cel_has_room(run, out->length))
        return false;
    switch (value.kind) {
    case CEL_STRING:
        buf_add(out, value.text.bytes, value.text.length);
        return true;
    case CEL_BYTES:
        add_decoded(out, value.text);
        return cel_spend(run, value.text.length / CEL_CHARACTERS_PER_STEP);
    case CEL_DOUBLE:
        if (!add_unless_finite(out, value.real))
            cel_print_plain(out, value.real);
        return true;
    case CEL_LIST:
        return add_list(run, out, value);
    case CEL_MAP:
        return add_map(run, out, value);
    default:
        return cel_print(out, value);
    }
}

static bool add_in_base(struct buf *out, struct cel_value value, unsigned base)
{
    if (value.kind != CEL_INT && value.kind != CEL_UINT)
        return false;
    bool negative = value.kind == CEL_INT && value.integer < 0;
    uint64_t magnitude = negative ? -value.natural : value.natural;
    char digits[64];
    size_t start = sizeof digits;
    do {
        digits[--start] = "0123456789abcdef"[magnitude % base];
        magnitude /= base;
    } while (magnitude > 0);
    buf_add_text(out, negative ? "-" : "");
    buf_add(out, digits + start, sizeof digits - start);
    return true;
}

static bool add_hex(struct cel_run *run, struct buf *out, struct cel_value value, bool upper)
{
    size_t start = out->length;
    if (value.kind == CEL_STRING || value.kind == CEL_BYTES) {
        if (!cel_spend(run, value.text.length))
            return false;
        text_add_hex(out, value.text.bytes, value.text.length);
    } else if (!add_in_base(out, value, 16)) {
        return false;
    }
    for (size_t i = start; upper && i < out->length; i++)
        out->data[i] = (char)toupper((unsigned char)out->data[i]);
    return true;
}

static bool add_clause(struct cel_run *run, struct buf *out, char verb, int precision,
                       struct cel_value value)
{
    switch (verb) {
    case 's':
        return add_any(run, out, value);
    case 'd':
        return cel_is_number(value) && add_any(run, out, value);
    case 'f':
    case 'e':
        if (cel_is_number(value) && !add_unless_finite(out, cel_number_as_double(value)))
            buf_printf(out, verb == 'f' ? "%.*f" : "%.*e", precision, cel_number_as_double(value));
        return cel_is_number(value) && cel_spend(run, (unsigned)precision);
    case 'b':
        return add_in_base(out, value.kind == CEL_BOOL ? cel_int(value.boolean) : value, 2);
    case 'o':
        return add_in_base(out, value, 8);
    default:
        return add_hex(run, out, value, verb == 'X');
    }
}

/* Reads `.3f` or `d` at *at. Returns the verb, or NUL if the clause is not one. */
static char read_clause(struct cel_text format, size_t *at, int *precision)
{
    *precision = DEFAULT_PRECISION;
    if (*at < format.length && format.bytes[*at] == '.') {
        size_t start = ++*at;
        for (*precision = 0; *at < format.length && isdigit((unsigned char)format.bytes[*at]);) {
            *precision = *precision * 10 + format.bytes[(*at)++] - '0';
            if (*precision > MOST_PRECISION)
                return '\0';
        }
        if (*at == start)
            return '\0';
    }
    if (*at == format.length || strchr("sdfebxXo", format.bytes[*at]) == NULL)
        return '\0';
    return format.bytes[(*at)++];
}

struct cel_value cel_format(const struct cel_call *call)
{
    struct cel_run *run = call->run;
    struct cel_text format = call->args[0].text;
    struct cel_cursor argument = {.over = call->args[1]};
    AUTO(buf_free) struct buf out = {0};
    if (!cel_spend(run, format.length / CEL_CHARACTERS_PER_STEP))
        return cel_spent();
    for (size_t at = 0; at < format.length;) {
        char c = format.bytes[at++];
        bool doubled = c == '%' && at < format.length && format.bytes[at] == '%';
        if (c != '%' || doubled) {
            buf_add_char(&out, c);
            at += doubled;
            continue;
        }
        int precision;
        char verb = read_clause(format, &at, &precision);
        if (verb == '\0')
            return cel_error(run, "format: %% needs one of s, d, f, e, b, o, x and X after it, "
                                  "perhaps with a precision");
        if (!cel_spend(run, CEL_PRINT_COST) || !cel_next(run, &argument))
            return cel_error(run, "format: there are more clauses than arguments");
        if (!add_clause(run, &out, verb, precision, argument.item))
            return cel_error(run, "format: %%%c cannot write this %s", verb,
                             cel_type_name(argument.item.kind));
    }
    return cel_new_string(run, &out);
}
