/* berth actors */
#include <stdlib.h>
#include <string.h>

#include "tools/berth/commands.h"
#include "tools/berth/inspector.h"
#include "tools/berth/output.h"

static int by_kind_and_name(const void *a, const void *b)
{
    const struct actor_row *left = a;
    const struct actor_row *right = b;
    int order = strcmp(left->kind, right->kind);
    if (order == 0)
        order = strcmp(left->name, right->name);
    return order != 0 ? order : strcmp(left->process, right->process);
}

static void print_table(const json_t *answer)
{
    size_t count;
    AUTO(mem_free) struct actor_row *rows = actor_rows_decode(answer, &count);
    qsort(rows, count, sizeof *rows, by_kind_and_name);

    AUTO(table_free) struct table table = {0};
    table_header(&table,
                 "KIND\tNAME\tSTATE\tTHREAD\tDEPTH\tPEAK\tPROCESSED\tDROPPED\tRESTARTS\tPROCESS");
    for (const struct actor_row *row = rows; row < rows + count; row++) {
        table_cell(&table, "%s", row->kind);
        table_cell(&table, "%s", row->name[0] != '\0' ? row->name : "-");
        table_cell(&table, "%s", row->state);
        table_cell(&table, "%lld", row->thread);
        table_cell(&table, "%lld", row->depth);
        table_cell(&table, "%lld", row->peak);
        table_cell(&table, "%lld", row->processed);
        table_cell(&table, "%lld", row->dropped);
        table_cell(&table, "%lld", row->restarts);
        table_cell(&table, "%s", row->process);
    }
    table_print(&table);
    inspector_note_silent(answer);
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(inspector_close) struct inspector inspector = {0};
    if (inspector_open(&inspector, args, err) < 0)
        return -1;
    const char *pattern = args->operands.count > 0 ? args->operands.items[0] : NULL;
    AUTO(json_drop) json_t *answer = inspector_ask(&inspector, "actors", "match", pattern, err);
    if (answer == NULL)
        return -1;

    if (output_wants_json(args))
        output_json(answer);
    else
        print_table(answer);
    return 0;
}

const struct command actors_command = {
    .name = "actors",
    .summary = "List the service's actors and their mailboxes",
    .synopsis = "[ACTOR] [FLAGS]",
    .description = "ACTOR is a glob that matches KIND or KIND/NAME. DEPTH is how many messages\n"
                   "wait now, and DROPPED how many found the mailbox full.\n",
    .examples = "berth actors claim\n",
    .flags = (const struct flag *const[]){&debug_socket_flag, &output_flag, NULL},
    .max_operands = 1,
    .run = run,
};
