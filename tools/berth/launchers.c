/* berth launchers */
#include "actors/launcher/launcher.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

static const struct capability {
    enum berth_launcher_cap flag;
    const char *name;
} capabilities[] = {
    {BERTH_CAP_CONFINES_NETWORK, "confines-network"},
    {BERTH_CAP_LIMITS_RESOURCES, "limits-resources"},
    {BERTH_CAP_FORWARDS_PORTS, "forwards-ports"},
    {BERTH_CAP_BOOTSTRAPS, "bootstraps"},
    {BERTH_CAP_RESUMES, "resumes"},
    {BERTH_CAP_HOST_PATHS, "host-paths"},
    {BERTH_CAP_LOGS, "logs"},
};

static struct strlist capability_names(const struct berth_launcher *launcher)
{
    struct strlist names = {0};
    for (size_t i = 0; i < COUNT(capabilities); i++) {
        if ((launcher->caps & capabilities[i].flag) != 0)
            strlist_add(&names, capabilities[i].name);
    }
    return names;
}

static void print_json(void)
{
    json_t *items = json_array();
    for (size_t i = 0; launcher_registry[i] != NULL; i++) {
        const struct berth_launcher *launcher = launcher_registry[i];
        AUTO(strlist_free) struct strlist names = capability_names(launcher);
        json_array_append_new(items, json_pack("{s:s, s:b, s:s, s:o}", "name", launcher->name,
                                               "default", i == 0, "summary", launcher->summary,
                                               "capabilities", json_from_strlist(&names)));
    }
    AUTO(json_drop) json_t *listing = json_pack("{s:o}", "items", items);
    output_json(listing);
}

static void print_table(void)
{
    AUTO(table_free) struct table table = {0};
    table_header(&table, "NAME\tDEFAULT\tCAPABILITIES");
    for (size_t i = 0; launcher_registry[i] != NULL; i++) {
        AUTO(strlist_free) struct strlist names = capability_names(launcher_registry[i]);
        AUTO(mem_free) char *joined = strlist_join(&names, ",");
        table_cell(&table, "%s", launcher_registry[i]->name);
        table_cell(&table, "%s", i == 0 ? "yes" : "no");
        table_cell(&table, "%s", joined);
    }
    table_print(&table);
}

static int run(const struct args *args, UNUSED struct berth_error *err)
{
    if (output_wants_json(args))
        print_json();
    else
        print_table();
    return 0;
}

const struct command launchers_command = {
    .name = "launchers",
    .summary = "List the launchers in this build, and what each can do",
    .description =
        "A class's `launcher`, or --launcher, chooses one. `berth doctor` tells whether\n"
        "each works on this machine.\n",
    .flags = (const struct flag *const[]){&output_flag, NULL},
    .run = run,
};
