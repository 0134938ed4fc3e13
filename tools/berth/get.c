/* berth get */
#include "runtime/base/text.h"
#include "tools/berth/commands.h"
#include "tools/berth/resource_files.h"
#include "tools/berth/resource_output.h"
#include "tools/berth/selection.h"

static const struct flag format_flag = {
    "output",
    'o',
    .value = "FORMAT",
    .help = "Print json, yaml, name, or a wide table",
    .choices = "json yaml name wide",
};

static bool has_several_kinds(const struct selection *selection)
{
    for (size_t i = 1; i < selection->count; i++) {
        if (selection->items[i].kind != selection->items[0].kind)
            return true;
    }
    return false;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    if (selection_parse(args, &selection, err) < 0)
        return -1;
    AUTO(json_drop) json_t *resources = selection_fetch(&selection, err);
    if (resources == NULL)
        return -1;

    const char *format = args_text(args, &format_flag, NULL);
    struct table_style style = {
        .wide = text_equal(format, "wide"),
        .namespaces = args_has(args, &all_namespaces_flag),
        .labels = has_several_kinds(&selection),
    };
    if (format != NULL && !style.wide)
        resources_print(resources, format, selection.count > 1 || selection.items[0].name == NULL);
    else if (json_array_size(resources) > 0)
        resources_print_tables(resources, style);
    else
        selection_note_empty(&selection);
    return 0;
}

const struct command get_command = {
    .name = "get",
    .summary = "List resources, or print one",
    .synopsis = "(KIND[,KIND] [NAME]... | KIND/NAME... | -f PATH) [FLAGS]",
    .description = "KIND is claims, classes, clusterclasses, connections, hosts, policies,\n"
                   "registries, runtimes, workspaces or all; singular and full names work too.\n"
                   "What -o yaml and -o json print can be applied again, except claims and hosts,\n"
                   "which berth writes itself.\n",
    .examples = "berth get claims\n"
                "berth get all -A\n"
                "berth get class codegen -o yaml > codegen.yaml\n",
    .flags = (const struct flag *const[]){&format_flag, &resource_namespace_flag,
                                          &all_namespaces_flag, &filename_flag, NULL},
    .max_operands = SIZE_MAX,
    .operand_words = SELECTION_KIND_WORDS,
    .run = run,
};
