/* berth describe */
#include "proto/resource/condition.h"
#include "proto/yaml/write.h"
#include "runtime/base/timestamp.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/resource_files.h"
#include "tools/berth/resource_output.h"
#include "tools/berth/selection.h"

static void print_field(const char *title, const char *text)
{
    if (text != NULL)
        output_line("%-12s%s", title, text);
}

static void print_section(const char *title, json_t *members)
{
    if (json_object_size(members) == 0)
        return;
    AUTO(json_drop) json_t *section = json_pack("{s:O}", title, members);
    AUTO(buf_free) struct buf text = {0};
    yaml_write(&text, section);
    output_text(text.data, text.length);
}

static void print_conditions(const struct conditions *conditions)
{
    if (conditions->count == 0)
        return;
    AUTO(table_free) struct table table = {0};
    table_header(&table, "  TYPE\tSTATUS\tAGE\tREASON\tMESSAGE");
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = &conditions->items[i];
        AUTO(mem_free) char *age = resource_age(timestamp_format(condition->since_ms).text);
        table_cell(&table, "  %s", condition->type);
        table_cell(&table, "%s", condition->holds ? "True" : "False");
        table_cell(&table, "%s", age);
        table_cell(&table, "%s", condition->reason != NULL ? condition->reason : "");
        table_cell(&table, "%s", condition->message != NULL ? condition->message : "");
    }
    output_line("Conditions:");
    table_print(&table);
}

/* Takes the conditions out of the resource's status. */
static void describe(json_t *resource)
{
    const json_t *metadata = json_object_get(resource, "metadata");
    json_t *status = json_object_get(resource, "status");
    AUTO(conditions_free) struct conditions conditions = {0};
    conditions_decode(json_object_get(status, "conditions"), &conditions);
    json_object_del(status, "conditions");

    print_field("Name:", json_get_text(metadata, "name"));
    print_field("Namespace:", json_get_text(metadata, "namespace"));
    print_field("Kind:", json_get_text(resource, "kind"));
    print_field("Created:", json_get_text(metadata, "creationTimestamp"));
    print_section("Labels", json_object_get(metadata, "labels"));
    print_section("Annotations", json_object_get(metadata, "annotations"));
    print_section("Spec", json_object_get(resource, "spec"));
    print_section("Status", status);
    print_conditions(&conditions);
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    if (selection_parse(args, &selection, err) < 0)
        return -1;
    AUTO(json_drop) json_t *resources = selection_fetch(&selection, err);
    if (resources == NULL)
        return -1;
    if (json_array_size(resources) == 0)
        selection_note_empty(&selection);
    for (size_t i = 0; i < json_array_size(resources); i++) {
        if (i > 0)
            output_text("\n", 1);
        describe(json_array_get(resources, i));
    }
    return 0;
}

const struct command describe_command = {
    .name = "describe",
    .summary = "Show resources in full, with their conditions",
    .synopsis = "(KIND [NAME]... | KIND/NAME... | -f PATH) [FLAGS]",
    .description = "The spec is shown with its defaults filled in. Conditions say why a class,\n"
                   "registry or claim does not work. KIND is as for `berth get`.\n",
    .examples = "berth describe registry default\n"
                "berth describe claims\n",
    .flags = (const struct flag *const[]){&resource_namespace_flag, &all_namespaces_flag,
                                          &filename_flag, NULL},
    .max_operands = SIZE_MAX,
    .operand_words = SELECTION_KIND_WORDS,
    .run = run,
};
