/* berth trace */
#include <inttypes.h>

#include "tools/berth/commands.h"
#include "tools/berth/inspector.h"
#include "tools/berth/output.h"

static void print_event(const json_t *event)
{
    static const char *const columns[] = {"time", "actor", "event", "detail"};
    int64_t missed = json_get_int(event, "missed", 0);
    if (missed > 0)
        output_note("missed %" PRId64 " events, which came too fast", missed);

    AUTO(strlist_free) struct strlist parts = {0};
    for (size_t i = 0; i < COUNT(columns); i++) {
        const char *part = json_get_text(event, columns[i]);
        if (part != NULL && part[0] != '\0')
            strlist_add(&parts, part);
    }
    strlist_addf(&parts, "[%s]", json_get_text(event, "process"));
    AUTO(mem_free) char *line = strlist_join(&parts, " ");
    output_line("%s", line);
}

static int run(const struct args *args, struct berth_error *err)
{
    const char *pattern = args->operands.items[0];
    AUTO(inspector_close) struct inspector inspector = {0};
    if (inspector_open(&inspector, args, err) < 0)
        return -1;
    AUTO(json_drop) json_t *started = inspector_ask(&inspector, "trace", "actor", pattern, err);
    if (started == NULL)
        return -1;
    output_note("tracing %s; Ctrl-C ends it", pattern);

    do {
        AUTO(json_drop) json_t *event = inspector_read(&inspector, err);
        if (event == NULL)
            return berth_error_is(err, BERTH_REASON_GONE) ? 0 : -1;
        if (output_wants_json(args))
            output_json_line(event);
        else
            print_event(event);
    } while (output_flush(err) == 0);
    return -1;
}

const struct command trace_command = {
    .name = "trace",
    .summary = "Follow what some of the service's actors do",
    .synopsis = "ACTOR [FLAGS]",
    .description = "ACTOR is a glob that matches KIND or KIND/NAME, of actors present and future.\n"
                   "Each line is an event: a start, a message's type, a note or a stop. What\n"
                   "messages hold is never shown. It ends when the service does.\n",
    .examples = "berth trace claim\n"
                "berth trace 'agent/default/*' -o json\n",
    .flags = (const struct flag *const[]){&debug_socket_flag, &output_flag, NULL},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
