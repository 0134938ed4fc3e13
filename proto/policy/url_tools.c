#include "proto/policy/url_tools.h"

#include "runtime/base/text.h"

#define BROWSER "agent_browser_"

/* The service sees no server's list of tools, so it knows those of agent-browser by name. */
static const struct {
    const char *name;
    bool by_default; /* It is in the profile `core`. */
} url_tools[] = {
    {BROWSER "open", true},           {BROWSER "read", true},
    {BROWSER "tab_new", true},        {BROWSER "wait_for_url", false},
    {BROWSER "network_route", false}, {BROWSER "network_unroute", false},
    {BROWSER "cookies_set", false},   {BROWSER "cookies_set_curl", false},
    {BROWSER "record_start", false},  {BROWSER "record_restart", false},
    {BROWSER "auth_save", false},     {BROWSER "vitals", false},
    {BROWSER "a11y", false},          {BROWSER "pushstate", false},
    {BROWSER "diff_url", false},      {BROWSER "connect", false},
    {BROWSER "batch", false},
};

static bool filters_browser(const struct registry_handler *handler)
{
    const struct strlist *filter =
        handler->allowlist.count > 0 ? &handler->allowlist : &handler->blocklist;
    for (size_t i = 0; i < filter->count; i++)
        if (text_starts_with(filter->items[i], BROWSER))
            return true;
    return false;
}

/* With no filter that names a browser's tool, any handler may be a browser with its defaults. */
static bool is_offered(const struct tool_registry *registry, const char *name, bool by_default)
{
    bool filtered = false;
    for (size_t i = 0; registry != NULL && i < registry->sandbox_count; i++) {
        for (size_t j = 0; j < registry->sandboxes[i].handler_count; j++) {
            const struct registry_handler *handler = &registry->sandboxes[i].handlers[j];
            if (!filters_browser(handler))
                continue;
            filtered = true;
            if (handler->allowlist.count > 0
                    ? strlist_has(&handler->allowlist, name)
                    : by_default && !strlist_has(&handler->blocklist, name))
                return true;
        }
    }
    return !filtered && by_default;
}

void url_tools_missed(const struct tool_policy *policy, const struct tool_registry *registry,
                      struct strlist *missed)
{
    bool selects_some = false;
    for (size_t i = 0; i < COUNT(url_tools); i++)
        selects_some |= strlist_has(&policy->tools, url_tools[i].name);
    for (size_t i = 0; selects_some && i < COUNT(url_tools); i++)
        if (!strlist_has(&policy->tools, url_tools[i].name) &&
            is_offered(registry, url_tools[i].name, url_tools[i].by_default))
            strlist_add(missed, url_tools[i].name);
}
