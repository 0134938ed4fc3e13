#include "proto/schema/schema.h"

#include <assert.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"
#include "proto/nearest.h"
#include "runtime/base/text.h"

/* A value, where it is, and what it should be. */
struct subject {
    struct schema_checker *checker;
    const json_t *schema;
    json_t *value;
    const struct location *field;
};

#define refuse(subject, ...)                                                                       \
    location_refuse((subject)->checker->refusal, (subject)->field, __VA_ARGS__)

static int check(const struct subject *subject);

static const char *type_of(const json_t *schema)
{
    bool either = json_get_bool(schema, "x-kubernetes-int-or-string", false);
    return either ? "int-or-string" : json_get_text(schema, "type");
}

static const struct type {
    const char *name;
    unsigned accepts; /* A bit for each json_type. */
    const char *phrase;
} types[] = {
    {"object", 1U << JSON_OBJECT, "a mapping"},
    {"array", 1U << JSON_ARRAY, "a list"},
    {"string", 1U << JSON_STRING, "a string"},
    {"integer", 1U << JSON_INTEGER, "an integer"},
    {"boolean", 1U << JSON_TRUE | 1U << JSON_FALSE, "true or false"},
    {"int-or-string", 1U << JSON_INTEGER | 1U << JSON_STRING, "an integer or a string"},
};

static const struct type *find_type(const json_t *schema)
{
    const struct type *type = types;
    for (const char *name = type_of(schema); !text_equal(type->name, name); type++)
        assert(type + 1 < types + COUNT(types));
    return type;
}

static char *describe(const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        return mem_strdup("a mapping");
    case JSON_ARRAY:
        return mem_strdup("a list");
    case JSON_STRING:
        return mem_format("the string %s", excerpt(json_string_value(value)).text);
    case JSON_INTEGER:
    case JSON_REAL:
        return mem_format("the number %.16g", json_number_value(value));
    case JSON_NULL:
        return mem_strdup("null");
    default:
        return mem_format("the boolean %s", json_is_true(value) ? "true" : "false");
    }
}

static int check_type(const struct subject *subject)
{
    const struct type *type = find_type(subject->schema);
    if (type->accepts & 1U << json_typeof(subject->value))
        return 0;
    AUTO(mem_free) char *found = describe(subject->value);
    bool unquoted = json_is_number(subject->value) || json_is_boolean(subject->value);
    const char *advice = "";
    if (json_object_get(subject->schema, "pattern") != NULL && json_is_integer(subject->value))
        advice = json_get_text(subject->schema, "description");
    else if (unquoted && type->accepts & 1U << JSON_STRING)
        advice = "Put it in quotes.";
    return refuse(subject, "must be %s, not %s%s%s", type->phrase, found, *advice ? ". " : "",
                  advice);
}

/* Holds `count` to the schema's keywords `least` and `most`, where it has them. */
static int check_range(const struct subject *subject, int64_t count, const char *least,
                       const char *most, const char *what)
{
    int64_t low = json_get_int(subject->schema, least, INT64_MIN);
    int64_t high = json_get_int(subject->schema, most, INT64_MAX);
    if (count >= low && count <= high)
        return 0;
    return refuse(subject, "%smust be at %s %" PRId64 ", not %" PRId64, what,
                  count < low ? "least" : "most", count < low ? low : high, count);
}

static bool matches(struct schema_checker *checker, const char *pattern, const char *text)
{
    regex_t *regex = map_get(&checker->patterns, pattern);
    if (regex == NULL) {
        regex = mem_zalloc(sizeof *regex);
        int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
        assert(failure == 0);
        map_put(&checker->patterns, pattern, regex);
    }
    return regexec(regex, text, 0, NULL, 0) == 0;
}

static int check_string(const struct subject *subject)
{
    const char *text = json_string_value(subject->value);
    int64_t characters = 0;
    for (const char *at = text; *at != '\0'; at++)
        characters += (*at & 0xc0) != 0x80;
    if (check_range(subject, characters, "minLength", "maxLength", "its length ") < 0)
        return -1;

    AUTO(strlist_free) struct strlist choices = {0};
    json_get_strlist(subject->schema, "enum", &choices);
    if (choices.count > 0 && !strlist_has(&choices, text)) {
        AUTO(mem_free) char *advice = nearest_hint(text, &choices);
        return refuse(subject, "unknown value %s; %s", excerpt(text).text, advice);
    }
    /* A description says what a pattern means better than the pattern does. */
    const char *pattern = json_get_text(subject->schema, "pattern");
    if (pattern != NULL && !matches(subject->checker, pattern, text))
        return refuse(subject, "%s is not valid. %s", excerpt(text).text,
                      json_get_text(subject->schema, "description"));
    return 0;
}

/* JSON has one kind of number, so 2.0 and 1e3 are integers. */
static bool is_whole_real(const json_t *value)
{
    double real = json_real_value(value);
    return json_is_real(value) && real > -1e18 && real < 1e18 && real == (double)(int64_t)real;
}

/* Checks the member or item of `parent` at `field`. */
static int check_child(const struct subject *parent, const json_t *schema, struct location field)
{
    field.parent = parent->field;
    json_t *value = field.key != NULL ? json_object_get(parent->value, field.key)
                                      : json_array_get(parent->value, field.index);
    if (field.key != NULL && is_whole_real(value)) {
        value = json_integer((json_int_t)json_real_value(value));
        json_object_set_new(parent->value, field.key, value);
    }
    return check(&(struct subject){parent->checker, schema, value, &field});
}

/* The items of a list of type `map` differ in their key, which is one string. */
static int check_keys_differ(const struct subject *subject)
{
    const json_t *keys = json_object_get(subject->schema, "x-kubernetes-list-map-keys");
    const char *key = json_string_value(json_array_get(keys, 0));
    AUTO(map_free) struct map seen = {0};
    for (size_t i = 0; key != NULL && i < json_array_size(subject->value); i++) {
        json_t *item = json_array_get(subject->value, i);
        const char *text = json_get_text(item, key);
        if (map_get(&seen, text) != NULL) {
            struct location place = {subject->field, .index = i};
            return location_refuse(subject->checker->refusal,
                                   &(struct location){&place, .key = key},
                                   "%s is in the list twice", excerpt(text).text);
        }
        map_put(&seen, text, item);
    }
    return 0;
}

static int check_array(const struct subject *subject)
{
    size_t count = json_array_size(subject->value);
    if (check_range(subject, (int64_t)count, "minItems", "maxItems", "the number of items ") < 0)
        return -1;
    const json_t *items = json_object_get(subject->schema, "items");
    for (size_t i = 0; i < count; i++) {
        if (check_child(subject, items, (struct location){.index = i}) < 0)
            return -1;
    }
    return check_keys_differ(subject);
}

static int refuse_unknown(const struct subject *subject, json_t *properties, const char *key)
{
    AUTO(strlist_free) struct strlist names = {0};
    const char *name;
    const json_t *property;
    json_object_foreach(properties, name, property)
        strlist_add(&names, name);
    AUTO(mem_free) char *advice = nearest_hint(key, &names);
    return location_refuse(subject->checker->refusal,
                           &(struct location){subject->field, .key = key}, "unknown field; %s",
                           advice);
}

static int check_members(const struct subject *subject, json_t *properties)
{
    const json_t *others = json_object_get(subject->schema, "additionalProperties");
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe(subject->value, next, key, member) {
        const json_t *schema = others != NULL ? others : json_object_get(properties, key);
        if (schema == NULL)
            return refuse_unknown(subject, properties, key);
        if (json_is_null(member))
            json_object_del(subject->value, key);
        else if (check_child(subject, schema, (struct location){.key = key}) < 0)
            return -1;
    }
    return 0;
}

static int fill_defaults(const struct subject *subject, json_t *properties)
{
    const char *key;
    const json_t *property;
    json_object_foreach(properties, key, property) {
        const json_t *fallback = json_object_get(property, "default");
        if (fallback == NULL || json_object_get(subject->value, key) != NULL)
            continue;
        json_object_set_new(subject->value, key, json_deep_copy(fallback));
        if (json_is_object(fallback) &&
            check_child(subject, property, (struct location){.key = key}) < 0)
            return -1;
    }
    return 0;
}

static int check_object(const struct subject *subject)
{
    if (json_get_bool(subject->schema, "x-kubernetes-preserve-unknown-fields", false))
        return 0;
    json_t *properties = json_object_get(subject->schema, "properties");
    if (check_members(subject, properties) < 0 || fill_defaults(subject, properties) < 0)
        return -1;
    const json_t *required = json_object_get(subject->schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        struct location field = {subject->field,
                                 .key = json_string_value(json_array_get(required, i))};
        if (json_object_get(subject->value, field.key) == NULL)
            return location_refuse(subject->checker->refusal, &field, "is required");
    }
    return 0;
}

struct cel_program *schema_compile_rule(const char *rule, struct berth_error *err)
{
    static const char *const variables[] = {"self", "oldSelf", NULL};
    return cel_compile(rule, strlen(rule), &(struct cel_environment){.variables = variables}, err);
}

/* Returns as cel_test does. The value has passed all the other checks, and has its defaults. */
static int test_rule(const struct subject *subject, const char *rule, struct berth_error *err)
{
    struct cel_program *program = map_get(&subject->checker->rules, rule);
    if (program == NULL) {
        program = schema_compile_rule(rule, NULL);
        assert(program != NULL);
        map_put(&subject->checker->rules, rule, program);
    }
    if (cel_uses(program, "oldSelf"))
        return true;
    AUTO(json_drop) json_t *bindings = json_pack("{s:O}", "self", subject->value);
    return cel_test(program, (struct cel_input){.bindings = bindings}, err);
}

/* A rule that fails with an error does not hold, and its message says why better than the error. */
static int check_rules(const struct subject *subject)
{
    const json_t *rules = json_object_get(subject->schema, "x-kubernetes-validations");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        AUTO(berth_error_clear) struct berth_error err = {0};
        if (test_rule(subject, json_get_text(rule, "rule"), &err) > 0)
            continue;
        if (berth_error_is(&err, BERTH_REASON_TOO_LARGE))
            return refuse(subject, "is too large to check: %s", err.message);
        const char *message = json_get_text(rule, "message");
        const char *member = json_get_text(rule, "fieldPath"); /* .NAME */
        if (member != NULL)
            return location_refuse(subject->checker->refusal,
                                   &(struct location){subject->field, .key = member + 1}, "%s",
                                   message);
        if (json_is_string(subject->value))
            return refuse(subject, "%s %s", excerpt(json_string_value(subject->value)).text,
                          message);
        return refuse(subject, "%s", message);
    }
    return 0;
}

static int check_content(const struct subject *subject)
{
    switch (json_typeof(subject->value)) {
    case JSON_OBJECT:
        return check_object(subject);
    case JSON_ARRAY:
        return check_array(subject);
    case JSON_STRING:
        return check_string(subject);
    case JSON_INTEGER:
        return check_range(subject, json_integer_value(subject->value), "minimum", "maximum", "");
    default:
        return 0;
    }
}

static int check(const struct subject *subject)
{
    if (check_type(subject) < 0 || check_content(subject) < 0)
        return -1;
    return check_rules(subject);
}

int schema_apply(struct schema_checker *checker, const json_t *schema, json_t *value)
{
    return check(&(struct subject){checker, schema, value, NULL});
}

void schema_checker_free(struct schema_checker *checker)
{
    map_each(entry, &checker->patterns) {
        regfree(entry->value);
        free(entry->value);
    }
    map_free(&checker->patterns);
    map_each(entry, &checker->rules)
        cel_free(&(struct cel_program *){entry->value});
    map_free(&checker->rules);
}
