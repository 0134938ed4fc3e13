/* berth launchers */
#include "actors/host/fleet.h"
#include "tools/berth/output.h"
#include "tools/service/commands.h"

static const struct capability {
    enum launcher_cap flag;
    const char *name;
} capabilities[] = {
    {LAUNCHER_CAP_CONFINES_NETWORK, "confines-network"},
    {LAUNCHER_CAP_LIMITS_RESOURCES, "limits-resources"},
    {LAUNCHER_CAP_FORWARDS_PORTS, "forwards-ports"},
    {LAUNCHER_CAP_BOOTSTRAPS, "bootstraps"},
    {LAUNCHER_CAP_RESUMES, "resumes"},
    {LAUNCHER_CAP_HOST_PATHS, "host-paths"},
    {LAUNCHER_CAP_LOGS, "logs"},
    {LAUNCHER_CAP_PROXIES, "proxies"},
    {LAUNCHER_CAP_KEEPS_WARM, "keeps-warm"},
};

static struct strlist capability_names(const struct launcher *launcher)
{
    struct strlist names = {0};
    for (size_t i = 0; i < COUNT(capabilities); i++) {
        if ((launcher->caps & capabilities[i].flag) != 0)
            strlist_add(&names, capabilities[i].name);
    }
    return names;
}

static void print_json(const struct launcher *const *launchers)
{
    json_t *items = json_array();
    for (size_t i = 0; launchers[i] != NULL; i++) {
        const struct launcher *launcher = launchers[i];
        AUTO(strlist_free) struct strlist names = capability_names(launcher);
        json_array_append_new(items, json_pack("{s:s, s:b, s:s, s:s*, s:o}", "name", launcher->name,
                                               "default", i == 0, "summary", launcher->summary,
                                               "tested", launcher->tested, "capabilities",
                                               json_from_strlist(&names)));
    }
    AUTO(json_drop) json_t *listing = json_pack("{s:o}", "items", items);
    output_json(listing);
}

static void print_table(const struct launcher *const *launchers)
{
    AUTO(table_free) struct table table = {0};
    table_header(&table, "NAME\tDEFAULT\tTESTED\tCAPABILITIES");
    for (size_t i = 0; launchers[i] != NULL; i++) {
        AUTO(strlist_free) struct strlist names = capability_names(launchers[i]);
        AUTO(mem_free) char *joined = strlist_join(&names, ",");
        table_cell(&table, "%s", launchers[i]->name);
        table_cell(&table, "%s", i == 0 ? "yes" : "no");
        table_cell(&table, "%s", launchers[i]->tested != NULL ? launchers[i]->tested : "");
        table_cell(&table, "%s", joined);
    }
    table_print(&table);
}

int launchers_run(const struct args *args, UNUSED struct berth_error *err)
{
    AUTO(fleet_free) struct fleet *fleet = fleet_new(launcher_registry, &(struct fleet_options){0});
    if (output_wants_json(args))
        print_json(fleet_launchers(fleet));
    else
        print_table(fleet_launchers(fleet));
    return 0;
}
