#include "proto/mcp/tool.h"

#include <string.h>

#include "runtime/base/text.h"

static const struct {
    const char *in_schema, *in_words;
} types[] = {
    [MCP_STRING] = {"string", "a string"},
    [MCP_BOOLEAN] = {"boolean", "true or false"},
    [MCP_COUNT] = {"integer", "a whole number, 0 or more"},
    [MCP_SECONDS] = {"number", "a number of seconds, 0 or more"},
    [MCP_STRINGS] = {"array", "a list of one or more strings"},
};

static size_t parameter_count(const struct mcp_tool *tool)
{
    size_t count = 0;
    while (count < MCP_PARAMETER_LIMIT && tool->parameters[count].name != NULL)
        count++;
    return count;
}

static struct strlist choices_of(const struct mcp_parameter *parameter)
{
    struct strlist list = {0};
    for (const char *const *choice = parameter->choices; *choice != NULL; choice++)
        strlist_add(&list, *choice);
    return list;
}

static json_t *parameter_to_json(const struct mcp_parameter *parameter)
{
    json_t *schema = json_pack("{s:s, s:s}", "type", types[parameter->type].in_schema,
                               "description", parameter->description);
    if (parameter->type == MCP_COUNT || parameter->type == MCP_SECONDS)
        json_object_set_new(schema, "minimum", json_integer(0));
    if (parameter->type == MCP_STRINGS)
        json_object_set_new(schema, "items", json_pack("{s:s}", "type", "string"));
    if (parameter->choices != NULL) {
        AUTO(strlist_free) struct strlist choices = choices_of(parameter);
        json_object_set_new(schema, "enum", json_from_strlist(&choices));
    }
    return schema;
}

json_t *mcp_tool_to_json(const struct mcp_tool *tool)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    for (size_t i = 0; i < parameter_count(tool); i++) {
        const struct mcp_parameter *parameter = &tool->parameters[i];
        json_object_set_new(properties, parameter->name, parameter_to_json(parameter));
        if (parameter->required)
            json_array_append_new(required, json_string(parameter->name));
    }
    json_t *schema = json_pack("{s:s, s:o, s:o}", "type", "object", "properties", properties,
                               "required", required);
    json_t *annotations =
        json_pack("{s:s, s:b, s:b}", "title", tool->title, "readOnlyHint",
                  tool->effect == MCP_READS, "destructiveHint", tool->effect == MCP_CHANGES);
    return json_pack("{s:s, s:s, s:o, s:o}", "name", tool->name, "description", tool->description,
                     "inputSchema", schema, "annotations", annotations);
}

/* JSON Schema counts 3.0 as an integer. The bound is where doubles stop being exact. */
static bool is_count(double number)
{
    return number >= 0 && number <= 0x1p53 && number == (double)(int64_t)number;
}

static bool are_strings(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_array_size(list) > 0;
}

static bool has_type(const json_t *value, enum mcp_type type)
{
    switch (type) {
    case MCP_STRING:
        return json_is_string(value);
    case MCP_BOOLEAN:
        return json_is_boolean(value);
    case MCP_COUNT:
        return json_is_number(value) && is_count(json_number_value(value));
    case MCP_SECONDS:
        return json_is_number(value) && json_number_value(value) >= 0;
    case MCP_STRINGS:
        return are_strings(value);
    }
    return false;
}

static int check_argument(const struct mcp_parameter *parameter, const json_t *value,
                          struct berth_error *err)
{
    bool absent = value == NULL || json_is_null(value);
    if (absent && parameter->required)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is required", parameter->name);
    if (absent)
        return 0;
    if (!has_type(value, parameter->type))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s must be %s", parameter->name,
                          types[parameter->type].in_words);
    if (parameter->choices == NULL)
        return 0;

    AUTO(strlist_free) struct strlist choices = choices_of(parameter);
    if (strlist_has(&choices, json_string_value(value)))
        return 0;
    AUTO(mem_free) char *listed = strlist_join(&choices, ", ");
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s must be one of %s", parameter->name,
                      listed);
}

int mcp_tool_check(const struct mcp_tool *tool, const json_t *arguments, struct berth_error *err)
{
    for (size_t i = 0; i < parameter_count(tool); i++) {
        const struct mcp_parameter *parameter = &tool->parameters[i];
        if (check_argument(parameter, json_object_get(arguments, parameter->name), err) < 0)
            return -1;
    }
    return 0;
}

const char *mcp_tool_stray_argument(const struct mcp_tool *tool, const json_t *arguments)
{
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)arguments, name, value) {
        size_t i = 0;
        while (i < parameter_count(tool) && !text_equal(tool->parameters[i].name, name))
            i++;
        if (i == parameter_count(tool))
            return name;
    }
    return NULL;
}

json_t *mcp_tool_result(const char *bytes, size_t length, bool is_error)
{
    return json_pack("{s:[{s:s, s:o}], s:b}", "content", "type", "text", "text",
                     json_bytes(bytes, length), "isError", is_error);
}

json_t *mcp_tool_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *text = mem_vformat(format, args);
    va_end(args);
    return mcp_tool_result(text, strlen(text), true);
}
