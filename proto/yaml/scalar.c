#include "proto/yaml/scalar.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "proto/excerpt.h"
#include "runtime/base/text.h"

static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
static const char *const trues[] = {"true", "True", "TRUE", "y",  "Y",  "yes",
                                    "Yes",  "YES",  "on",   "On", "ON", NULL};
static const char *const falses[] = {"false", "False", "FALSE", "n",   "N",   "no",
                                     "No",    "NO",    "off",   "Off", "OFF", NULL};
static const char *const non_numbers[] = {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN", NULL};

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words != NULL && (**words != *text || strcmp(*words, text) != 0))
        words++;
    return *words != NULL;
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static json_t *read_integer(const char *text)
{
    const char *digits = skip_sign(text);
    int base = 0;
    if (digits[0] == '0' && digits[1] != '\0' && strchr("bBoO", digits[1]) != NULL) {
        base = digits[1] == 'b' || digits[1] == 'B' ? 2 : 8;
        digits += 2;
    }
    if (*digits < '0' || *digits > '9')
        return NULL;
    char *end;
    errno = 0;
    long long value = strtoll(digits, &end, base);
    return *end == '\0' && errno == 0 ? json_integer(*text == '-' ? -value : value) : NULL;
}

static json_t *read_real(const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")] != '\0')
        return NULL;
    char *end;
    double value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(value) ? json_real(value) : NULL;
}

static json_t *read_number(const char *text)
{
    if (strchr("0123456789+-.", *text) == NULL)
        return NULL;
    AUTO(buf_free) struct buf bare = {0};
    for (; *text != '\0'; text++) {
        if (*text != '_')
            buf_add_char(&bare, *text);
    }
    json_t *integer = read_integer(buf_text(&bare));
    return integer != NULL ? integer : read_real(buf_text(&bare));
}

static json_t *resolve_plain(const char *text)
{
    if (is_one_of(text, nulls))
        return json_null();
    if (is_one_of(text, trues))
        return json_true();
    if (is_one_of(text, falses))
        return json_false();
    json_t *number = read_number(text);
    return number != NULL ? number : json_text(text);
}

static bool fits_tag(const json_t *value, const char *tag)
{
    return (json_is_null(value) && text_equal(tag, YAML_NULL_TAG)) ||
           (json_is_boolean(value) && text_equal(tag, YAML_BOOL_TAG)) ||
           (json_is_integer(value) && text_equal(tag, YAML_INT_TAG)) ||
           (json_is_number(value) && text_equal(tag, YAML_FLOAT_TAG));
}

json_t *scalar_resolve(const char *text, const char *tag, struct berth_error *err)
{
    if (text_equal(tag, YAML_STR_TAG) || text_equal(tag, "!"))
        return json_text(text);
    if (is_one_of(skip_sign(text), non_numbers)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "%s is not a finite number; put it in quotes if it is text", text);
        return NULL;
    }
    AUTO(json_drop) json_t *value = resolve_plain(text);
    if (tag == NULL || fits_tag(value, tag))
        return json_incref(value);
    berth_fail(err, BERTH_REASON_BAD_REQUEST,
               "cannot read %s with the tag %s; put quotes around text that begins with !",
               excerpt(text).text, excerpt(tag).text);
    return NULL;
}

char *scalar_as_key(const json_t *value)
{
    if (json_is_string(value))
        return mem_strdup(json_string_value(value));
    if (json_is_real(value))
        return mem_format("%g", json_real_value(value));
    if (!json_is_integer(value) && !json_is_boolean(value))
        return NULL;
    struct buf text = {0};
    json_write(&text, value);
    return buf_take(&text);
}
