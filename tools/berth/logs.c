/* berth logs */
#include <inttypes.h>

#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

static int print_logs(const json_t *answer, struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    uint64_t omitted = 0;
    if (sandbox_logs_decode(answer, &text, &omitted, err) < 0)
        return -1;
    if (omitted > 0)
        output_note("the first %" PRIu64 " bytes are no longer kept", omitted);
    output_text(buf_text(&text), text.length);
    return 0;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(target_free) struct target target = {0};
    AUTO(client_close) struct client client = {0};
    if (target_parse_existing(args, &target, err) < 0 || client_open(&client, err) < 0 ||
        target_resolve(&target, &client, err) < 0)
        return -1;

    AUTO(json_drop) json_t *answer = NULL;
    json_t *request = sandbox_key_encode(&target.key);
    if (client_call(&client, "POST", "/v1/sandboxes/logs", request, &answer, err) < 0)
        return -1;
    return print_logs(answer, err);
}

const struct command logs_command = {
    .name = "logs",
    .summary = "Print what a sandbox's server has printed",
    .synopsis = "--session ID [FLAGS]",
    .description = "Shows the latest part of its stdout and stderr, with control characters as\n"
                   "\\xNN. Use it to find why a class's command does not start.\n",
    .flags = (const struct flag *const[]){TARGET_SESSION_FLAGS, &handle_flag, NULL},
    .run = run,
};
