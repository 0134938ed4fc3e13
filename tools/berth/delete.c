/* berth delete */
#include <stdlib.h>

#include "proto/reasons.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/resource_files.h"
#include "tools/berth/selection.h"

static const struct flag ignore_not_found_flag = {
    "ignore-not-found",
    .help = "Succeed if a resource is already gone",
};

static int delete_one(const struct client *client, const struct selector *selector,
                      struct berth_error *err)
{
    AUTO(mem_free) char *path = selector_path(selector);
    AUTO(json_drop) json_t *answer = NULL;
    if (client_call(client, "DELETE", path, NULL, &answer, err) < 0)
        return -1;
    AUTO(mem_free) char *label = resource_label(kind_info(selector->kind)->name, selector->name);
    const char *synced_to = json_get_text(answer, "syncedTo");
    if (synced_to != NULL)
        output_line("%s deleted; its work is in %s, under the content root", label, synced_to);
    else
        output_line("%s deleted", label);
    return 0;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    if (selection_parse(args, &selection, err) < 0)
        return -1;
    if (selection.items[0].name == NULL)
        return usage_fail(err, "name what to delete; `berth get %s` lists the names",
                          args->operands.items[0]);
    AUTO(client_close) struct client client = {0};
    if (client_open(&client, err) < 0)
        return -1;

    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < selection.count; i++) {
        if (delete_one(&client, &selection.items[i], err) == 0)
            continue;
        if (!berth_error_is(err, BERTH_REASON_NOT_FOUND))
            return -1;
        if (!args_has(args, &ignore_not_found_flag)) {
            output_error(err);
            status = EXIT_FAILURE;
        }
    }
    return status;
}

const struct command delete_command = {
    .name = "delete",
    .summary = "Delete resources",
    .synopsis = "(KIND NAME... | KIND/NAME... | -f PATH) [FLAGS]",
    .description = "Deleting a claim releases it, so its work is synced back. Deleting a runtime\n"
                   "ends its sandboxes with no sync-back. KIND is as for `berth get`.\n",
    .examples = "berth delete class big\n"
                "berth delete -f team.yaml\n",
    .flags = (const struct flag *const[]){&filename_flag, &resource_namespace_flag,
                                          &ignore_not_found_flag, NULL},
    .max_operands = SIZE_MAX,
    .operand_words = SELECTION_KIND_WORDS,
    .run = run,
};
