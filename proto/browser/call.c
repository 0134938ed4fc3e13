/* What goes to agent-browser, and what comes back. */
#include <ctype.h>
#include <string.h>

#include "proto/browser/address.h"
#include "proto/browser/tools.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"

/* agent-browser makes a command line of a call, and looks for options, such as --cdp and
 * --executable-path, in all of it. */
static bool is_option(const char *text)
{
    size_t dashes = strspn(text, "-");
    const char *name = text + dashes;
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-");
    return (dashes == 1 || dashes == 2) && isalpha((unsigned char)name[0]) &&
           (name[length] == '\0' || name[length] == '=');
}

static int check_text(const char *name, const json_t *value, struct berth_error *err)
{
    const char *text = json_string_value(value);
    if (text_equal(name, "url"))
        return browser_address_check(text, err);
    if (text == NULL || text_equal(name, "script") || !is_option(text))
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "%s is refused: agent-browser would take %s for one of its options; to enter "
                      "it, type the dashes and the rest in two calls",
                      name, excerpt(text).text);
}

static int add_argument(json_t *arguments, const char *name, json_t *value, struct berth_error *err)
{
    if (check_text(name, value, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (check_text(name, json_array_get(value, i), err) < 0)
            return -1;
    return json_object_set_new(arguments, name,
                               json_is_real(value)
                                   ? json_integer((json_int_t)json_real_value(value))
                                   : json_deep_copy(value));
}

json_t *browser_tool_arguments(const struct browser_tool *tool, const json_t *given,
                               struct berth_error *err)
{
    const char *name = mcp_tool_stray_argument(&tool->mcp, given);
    if (name != NULL) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "the argument %s is refused: %s takes only those that tools/list shows",
                   excerpt(name).text, tool->mcp.name);
        return NULL;
    }
    if (mcp_tool_check(&tool->mcp, given, err) < 0)
        return NULL;

    AUTO(json_drop) json_t *arguments = json_object();
    json_t *value;
    json_object_foreach((json_t *)given, name, value) {
        if (!json_is_null(value) && add_argument(arguments, name, value, err) < 0)
            return NULL;
    }
    return mem_take(&arguments);
}

static const json_t *response_of(const json_t *result)
{
    return json_object_get(json_object_get(result, "structuredContent"), "response");
}

json_t *browser_result_data(const json_t *result)
{
    json_t *data = json_object_get(response_of(result), "data");
    return json_is_object(data) ? data : NULL;
}

/* Less what speaks of agent-browser and not of the page. */
static void add_data(struct buf *text, const struct browser_tool *tool, json_t *data)
{
    const json_t *shown = tool->shows != NULL ? json_object_get(data, tool->shows) : NULL;
    AUTO(json_drop) json_t *rest = json_copy(data);
    json_object_del(rest, "lifecycle");
    json_object_del(rest, "targetId");
    json_object_del(rest, "path");
    if (json_is_string(shown))
        buf_add_text(text, json_string_value(shown));
    else
        json_write(text, shown != NULL ? shown : rest);
}

char *browser_tool_text(const struct browser_tool *tool, const json_t *result)
{
    struct buf text = {0};
    json_t *data = browser_result_data(result);
    const char *own = json_get_text(json_array_get(json_object_get(result, "content"), 0), "text");
    if (data != NULL && !json_get_bool(result, "isError", false))
        add_data(&text, tool, data);
    else
        buf_add_text(&text, own != NULL ? own : "agent-browser gave no text");

    const char *warning = json_get_text(response_of(result), "warning");
    if (warning != NULL)
        buf_printf(&text, "\n%s", warning);
    return buf_take(&text);
}
