#include "proto/mcp/toolbox.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

enum {
    NAME_LIMIT = 128 /* MCP's own. */
};

static bool is_allowed(const struct listed_handler *handler, const char *name)
{
    if (handler->allowlist.count > 0)
        return strlist_has(&handler->allowlist, name);
    return !strlist_has(&handler->blocklist, name);
}

/* Clients refuse a whole list for one such flaw, which would hide other servers' tools. */
static const char *flaw_of(const json_t *tool, const char *name)
{
    if (name[0] == '\0' || strlen(name) > NAME_LIMIT)
        return "its name is not 1 to 128 bytes of text";
    if (!text_equal(json_get_text(json_object_get(tool, "inputSchema"), "type"), "object"))
        return "its inputSchema is not of type object";
    const json_t *description = json_object_get(tool, "description");
    if (description != NULL && !json_is_string(description))
        return "its description is not text";
    return NULL;
}

static void add_tool(struct toolbox *toolbox, const struct tool_route *route, const char *name)
{
    const char *sandbox = route->sandbox->name;
    const struct tool_route *holder = toolbox_find(toolbox, name);
    AUTO(mem_free)
    char *offered = holder != NULL ? mem_format("%s_%s", sandbox, name) : mem_strdup(name);
    if (toolbox_find(toolbox, offered) != NULL) {
        strlist_addf(&toolbox->notes, "sandbox %s: %s is left out: that name and %s are taken",
                     sandbox, name, offered);
        return;
    }
    if (holder != NULL)
        strlist_addf(&toolbox->notes, "sandbox %s: %s is offered as %s, since %s has that name",
                     sandbox, name, offered, holder->sandbox->name);

    struct tool_route *kept = mem_zalloc(sizeof *kept);
    *kept = *route;
    json_incref(kept->tool);
    map_put(&toolbox->routes, offered, kept);
}

void toolbox_add(struct toolbox *toolbox, const struct listed_sandbox *sandbox,
                 const struct listed_handler *handler, const json_t *tools)
{
    for (size_t i = 0; i < json_array_size(tools); i++) {
        json_t *tool = json_array_get(tools, i);
        const char *name = json_get_text(tool, "name");
        name = name != NULL ? name : "";
        if (!is_allowed(handler, name))
            continue;

        const char *flaw = flaw_of(tool, name);
        if (flaw != NULL)
            strlist_addf(&toolbox->notes, "sandbox %s: tool %zu of handler %s is left out: %s",
                         sandbox->name, i + 1, handler->name, flaw);
        else
            add_tool(toolbox, &(struct tool_route){sandbox, handler, tool}, name);
    }
}

const struct tool_route *toolbox_find(const struct toolbox *toolbox, const char *name)
{
    return map_get(&toolbox->routes, name);
}

static json_t *offer(const struct tool_route *route, const char *name)
{
    json_t *tool = json_copy(route->tool);
    json_object_del(tool, "execution"); /* It may ask for tasks, which are not relayed. */
    if (text_equal(json_get_text(tool, "name"), name))
        return tool;

    const char *own = json_get_text(tool, "description");
    AUTO(mem_free)
    char *description =
        mem_format("In the sandbox %s. %s", route->sandbox->name, own != NULL ? own : "");
    json_set_text(tool, "name", name);
    json_set_text(tool, "description", description);
    return tool;
}

json_t *toolbox_to_json(const struct toolbox *toolbox)
{
    json_t *tools = json_array();
    map_each(entry, &toolbox->routes)
        json_array_append_new(tools, offer(entry->value, entry->key));
    return json_pack("{s:o}", "tools", tools);
}

void toolbox_free(struct toolbox *toolbox)
{
    map_each(entry, &toolbox->routes) {
        struct tool_route *route = entry->value;
        json_decref(route->tool);
        free(route);
    }
    map_free(&toolbox->routes);
    strlist_free(&toolbox->notes);
}
