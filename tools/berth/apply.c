/* berth apply */
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/resource_files.h"
#include "tools/berth/resource_output.h"
#include "tools/berth/selection.h"

// clang-format off
static const struct flag dry_run_flag = {"dry-run",
    .help = "Check the files and stop; needs no service"};
static const struct flag format_flag = {"output", 'o', .value = "FORMAT",
    .help = "Print the resources, with defaults, as json, yaml or name",
    .choices = "json yaml name"};
// clang-format on

static int send_resources(json_t *resources, json_t **answer, struct berth_error *err)
{
    AUTO(client_close) struct client client = {0};
    if (client_open(&client, err) < 0)
        return -1;
    json_t *body = json_pack("{s:O}", "items", resources);
    return client_call(&client, "POST", "/v1/resources", body, answer, err);
}

static void print_result(const char *kind, const char *name, const char *result)
{
    AUTO(mem_free) char *label = resource_label(kind, name);
    output_line("%s %s", label, result);
}

static void print_results(const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *item = json_array_get(results, i);
        print_result(json_get_text(item, "kind"), json_get_text(item, "name"),
                     json_get_text(item, "result"));
    }
}

static void print_checked(const json_t *resources)
{
    for (size_t i = 0; i < json_array_size(resources); i++) {
        const json_t *resource = json_array_get(resources, i);
        print_result(json_get_text(resource, "kind"),
                     json_get_text(json_object_get(resource, "metadata"), "name"),
                     "valid (dry run)");
    }
}

static int run(const struct args *args, struct berth_error *err)
{
    if (!args_has(args, &filename_flag))
        return usage_fail(err, "name a file or a directory with -f, or stdin with -f -");
    AUTO(json_drop)
    json_t *resources = resource_files_load(args_list(args, &filename_flag),
                                            args_text(args, &resource_namespace_flag, NULL), err);
    if (resources == NULL)
        return -1;
    bool dry_run = args_has(args, &dry_run_flag);
    AUTO(json_drop) json_t *answer = NULL;
    if (!dry_run && send_resources(resources, &answer, err) < 0)
        return -1;

    if (args_has(args, &format_flag))
        resources_print(resources, args_text(args, &format_flag, NULL), true);
    else if (dry_run)
        print_checked(resources);
    else
        print_results(json_object_get(answer, "items"));
    return 0;
}

const struct command apply_command = {
    .name = "apply",
    .summary = "Create or replace resources from files",
    .synopsis = "-f PATH... [FLAGS]",
    .description = "Files are YAML or JSON, and the same ones work with kubectl. A field that is\n"
                   "left out takes its default. If any file has a fault, nothing is applied.\n",
    .examples = "berth apply -f team.yaml\n"
                "berth apply -f resources/ --dry-run -o yaml\n",
    .flags = (const struct flag *const[]){&filename_flag, &resource_namespace_flag, &dry_run_flag,
                                          &format_flag, NULL},
    .run = run,
};
