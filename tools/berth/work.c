/* berth promote and berth release */
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

typedef int sync_fn(const struct client *client, const struct sandbox_key *key,
                    struct sync_report *out, struct berth_error *err);

static const struct flag *const flags[] = {TARGET_SESSION_FLAGS, &handle_flag, &output_flag, NULL};

static void print_report(const struct sync_report *report)
{
    client_note_skipped(report);
    if (report->synced_to != NULL)
        output_line("%s", report->synced_to);
    else
        output_note("nothing to sync: the workspace is empty, or is a mounted directory");
}

static int sync_back(const struct args *args, sync_fn *sync, struct berth_error *err)
{
    AUTO(target_free) struct target target = {0};
    AUTO(client_close) struct client client = {0};
    AUTO(sync_report_free) struct sync_report report = {0};
    if (target_parse_existing(args, &target, err) < 0 || client_open(&client, err) < 0 ||
        target_resolve(&target, &client, err) < 0 || sync(&client, &target.key, &report, err) < 0)
        return -1;

    if (output_wants_json(args)) {
        AUTO(json_drop) json_t *json = sync_report_encode(&report);
        output_json(json);
    } else {
        print_report(&report);
    }
    return 0;
}

static int promote(const struct args *args, struct berth_error *err)
{
    return sync_back(args, client_promote, err);
}

static int release(const struct args *args, struct berth_error *err)
{
    return sync_back(args, client_release, err);
}

const struct command promote_command = {
    .name = "promote",
    .summary = "Copy a sandbox's work out, and keep the sandbox",
    .synopsis = "--session ID [FLAGS]",
    .description = "Prints the folder that holds the copy, once it is on disk. A later promote or\n"
                   "release of the same claim replaces that copy.\n",
    .examples = "ls \"$(berth promote --session review)\"\n",
    .flags = flags,
    .run = promote,
};

const struct command release_command = {
    .name = "release",
    .summary = "Copy a sandbox's work out, and end the sandbox",
    .synopsis = "--session ID [FLAGS]",
    .description = "Prints the folder that holds the work, once it is on disk. berth never\n"
                   "deletes that folder.\n",
    .examples = "diff -r . \"$(berth release --session review)\"\n",
    .flags = flags,
    .run = release,
};
