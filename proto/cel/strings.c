/* The standard tests on strings, and the strings extension. Indexes count characters. */
#include <inttypes.h>
#include <string.h>

#include "proto/cel/collection.h"
#include "proto/cel/function.h"
#include "proto/cel/print.h"

#define NOWHERE SIZE_MAX

static bool continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The offset of the character after the one at `at`. */
static size_t after(struct cel_text text, size_t at)
{
    do
        at++;
    while (at < text.length && continues(text.bytes[at]));
    return at;
}

static size_t before(struct cel_text text, size_t at)
{
    do
        at--;
    while (continues(text.bytes[at]));
    return at;
}

/* The offset of a character's index, which may be the length; or NOWHERE. */
static size_t offset_of(struct cel_text text, int64_t index)
{
    size_t at = 0;
    for (; index > 0 && at < text.length; index--)
        at = after(text, at);
    return index == 0 ? at : NOWHERE;
}

static size_t find(struct cel_text text, size_t from, struct cel_text part)
{
    const char *found = memmem(text.bytes + from, text.length - from, part.bytes, part.length);
    return found != NULL ? (size_t)(found - text.bytes) : NOWHERE;
}

static struct cel_value out_of_range(const struct cel_call *call, size_t argument)
{
    return cel_error(call->run, "index out of range: %" PRId64, call->args[argument].integer);
}

static struct cel_value contains(const struct cel_call *call)
{
    return cel_bool(find(call->args[0].text, 0, call->args[1].text) != NOWHERE);
}

/* The variant says whether it is the end. */
static struct cel_value has_affix(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    size_t length = call->args[1].text.length;
    if (length > text.length)
        return cel_bool(false);
    size_t from = call->variant ? text.length - length : 0;
    struct cel_value affix = cel_string(cel_slice(text, from, from + length));
    return cel_bool(cel_equal(call->run, affix, call->args[1]));
}

static struct cel_value char_at(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    size_t at = offset_of(text, call->args[1].integer);
    if (at == NOWHERE)
        return out_of_range(call, 1);
    return cel_string(cel_slice(text, at, at < text.length ? after(text, at) : at));
}

static struct cel_value index_at(struct cel_text text, size_t at)
{
    return cel_int(at == NOWHERE ? -1 : (int64_t)cel_text_characters(cel_slice(text, 0, at)));
}

static struct cel_value index_of(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    size_t from = call->count > 2 ? offset_of(text, call->args[2].integer) : 0;
    if (from == NOWHERE)
        return out_of_range(call, 2);
    return index_at(text, find(text, from, call->args[1].text));
}

static struct cel_value last_index_of(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    struct cel_text part = call->args[1].text;
    size_t latest = call->count > 2 ? offset_of(text, call->args[2].integer) : text.length;
    if (latest == NOWHERE)
        return out_of_range(call, 2);
    if (part.length == 0)
        return index_at(text, latest);
    size_t last = NOWHERE;
    for (size_t at = find(text, 0, part); at <= latest; at = find(text, at + 1, part)) {
        if (!cel_spend_bytes(call->run, CEL_BYTES_PER_STEP + part.length))
            return cel_spent();
        last = at;
    }
    return index_at(text, last);
}

static struct cel_value substring(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    size_t from = offset_of(text, call->args[1].integer);
    size_t to = call->count > 2 ? offset_of(text, call->args[2].integer) : text.length;
    if (from == NOWHERE || to == NOWHERE)
        return out_of_range(call, from == NOWHERE ? 1 : 2);
    if (from > to)
        return cel_error(call->run, "the substring ends before it starts");
    return cel_string(cel_slice(text, from, to));
}

/* Unicode's White_Space. */
static bool is_space(struct cel_text character)
{
    static const char spaces[] =
        "\t\n\v\f\r \xc2\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005"
        "\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
    return find((struct cel_text){spaces, sizeof spaces - 1}, 0, character) != NOWHERE;
}

static struct cel_value trim(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    size_t from = 0;
    size_t to = text.length;
    while (from < to && is_space(cel_slice(text, from, after(text, from))) &&
           cel_spend(call->run, 1))
        from = after(text, from);
    while (from < to && is_space(cel_slice(text, before(text, to), to)) && cel_spend(call->run, 1))
        to = before(text, to);
    return cel_string(cel_slice(text, from, to));
}

/* The variant says whether it is to upper case. */
static struct cel_value change_case(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    if (!cel_has_room(call->run, text.length))
        return cel_spent();
    char *bytes = arena_copy(call->run->arena, text.bytes, text.length);
    char first = call->variant ? 'a' : 'A';
    for (size_t i = 0; i < text.length; i++) {
        if (bytes[i] >= first && bytes[i] < first + 26)
            bytes[i] ^= 'a' ^ 'A';
    }
    return cel_string((struct cel_text){bytes, text.length});
}

static struct cel_value reverse(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    if (!cel_spend(call->run, text.length / CEL_CHARACTERS_PER_STEP))
        return cel_spent();
    AUTO(buf_free) struct buf out = {0};
    for (size_t end = text.length, at; end > 0; end = at) {
        at = before(text, end);
        buf_add(&out, text.bytes + at, end - at);
    }
    return cel_new_string(call->run, &out);
}

/* A limit on replacements or pieces. A negative one, like none, is too large to reach. */
static uint64_t limit_of(const struct cel_call *call, size_t argument)
{
    return call->count > argument ? call->args[argument].natural : UINT64_MAX;
}

/* An empty string is found before each character, and at the end. */
static struct cel_value replace(const struct cel_call *call)
{
    struct cel_text text = call->args[0].text;
    struct cel_text old = call->args[1].text;
    struct cel_text new = call->args[2].text;
    AUTO(buf_free) struct buf out = {0};
    size_t copied = 0;
    size_t from = 0;
    for (uint64_t left = limit_of(call, 3); left > 0 && from <= text.length; left--) {
        size_t at = find(text, from, old);
        if (at == NOWHERE)
            break;
        if (!cel_spend(call->run, 1) || !cel_has_room(call->run, out.length + new.length))
            return cel_spent();
        buf_add(&out, text.bytes + copied, at - copied);
        buf_add(&out, new.bytes, new.length);
        copied = at + old.length;
        from = old.length > 0 ? copied : after(text, at);
    }
    buf_add(&out, text.bytes + copied, text.length - copied);
    return cel_new_string(call->run, &out);
}

/* Counts the pieces, and stores them unless `out` is NULL. An empty separator parts characters. */
static size_t cut(const struct cel_call *call, struct cel_value *out)
{
    struct cel_text text = call->args[0].text;
    struct cel_text separator = call->args[1].text;
    uint64_t limit = text.length + separator.length > 0 ? limit_of(call, 2) : 0;
    size_t count = 0;
    for (size_t from = 0; count < limit && count <= CEL_COST_LIMIT;) {
        size_t at = separator.length > 0 ? find(text, from, separator) : after(text, from);
        bool is_last = at >= text.length || count + 1 == limit;
        if (out != NULL)
            out[count] = cel_string(cel_slice(text, from, is_last ? text.length : at));
        count++;
        if (is_last)
            break;
        from = at + separator.length;
    }
    return count;
}

static struct cel_value split(const struct cel_call *call)
{
    struct cel_value *pieces = cel_new_values(call->run, cut(call, NULL));
    return pieces != NULL ? cel_list(pieces, cut(call, pieces)) : cel_spent();
}

static struct cel_value join(const struct cel_call *call)
{
    struct cel_text separator = call->count > 1 ? call->args[1].text : cel_text_of("");
    AUTO(buf_free) struct buf out = {0};
    for (struct cel_cursor at = {.over = call->args[0]}; cel_next(call->run, &at);) {
        if (at.item.kind != CEL_STRING)
            return cel_error(call->run, "join needs strings, not %s", cel_type_name(at.item.kind));
        if (!cel_has_room(call->run, out.length + at.item.text.length))
            return cel_spent();
        buf_add(&out, separator.bytes, at.visited > 1 ? separator.length : 0);
        buf_add(&out, at.item.text.bytes, at.item.text.length);
    }
    return cel_new_string(call->run, &out);
}

static struct cel_value quote(const struct cel_call *call)
{
    static const char specials[] = "\a\b\f\n\r\t\v\\\"";
    static const char letters[] = "abfnrtv\\\"";
    struct cel_text text = call->args[0].text;
    if (!cel_spend(call->run, text.length / CEL_CHARACTERS_PER_STEP))
        return cel_spent();
    AUTO(buf_free) struct buf out = {0};
    buf_add_char(&out, '"');
    for (size_t i = 0; i < text.length; i++) {
        const char *special = memchr(specials, text.bytes[i], sizeof specials - 1);
        if (special != NULL)
            buf_add_char(&out, '\\');
        buf_add(&out, special != NULL ? &letters[special - specials] : &text.bytes[i], 1);
    }
    buf_add_char(&out, '"');
    return cel_new_string(call->run, &out);
}

const struct cel_function cel_string_functions[] = {
    {"contains", "s.s", .call = contains},
    {"startsWith", "s.s", has_affix, .variant = false, .skims = true},
    {"endsWith", "s.s", has_affix, .variant = true, .skims = true},

    {"charAt", "s.i", .call = char_at},
    {"indexOf", "s.s", .call = index_of},
    {"indexOf", "s.si", .call = index_of},
    {"lastIndexOf", "s.s", .call = last_index_of},
    {"lastIndexOf", "s.si", .call = last_index_of},
    {"substring", "s.i", .call = substring},
    {"substring", "s.ii", .call = substring},
    {"trim", "s.", trim, .skims = true},
    {"lowerAscii", "s.", change_case, .variant = false},
    {"upperAscii", "s.", change_case, .variant = true},
    {"reverse", "s.", .call = reverse},
    {"replace", "s.ss", .call = replace},
    {"replace", "s.ssi", .call = replace},
    {"split", "s.s", .call = split},
    {"split", "s.si", .call = split},
    {"join", "l.", .call = join},
    {"join", "l.s", .call = join},
    {"format", "s.l", .call = cel_format},
    {"strings.quote", "s", .call = quote},
    {0},
};
