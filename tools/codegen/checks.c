/* run_tests, run_lint and run_typecheck. */
#include "proto/codegen/findings.h"
#include "tools/codegen/command.h"
#include "tools/codegen/project.h"

enum {
    OUTPUT_LIMIT = 500 << 10,
    LINTER_OUTPUT_LIMIT = 8 << 20, /* cargo spends kilobytes on each finding. */
    SHELL_NOT_FOUND = 127,
};

static void show_output(const struct command *command, struct buf *text)
{
    struct capture out = command_state(command)->out, err = command_state(command)->err;
    out.limit = err.limit = OUTPUT_LIMIT;
    capture_show(&out, text);
    if (err.total > 0)
        reply_add_line(text, "--- stderr ---");
    capture_show(&err, text);
    command_show_exit(command, text);
}

static void finish(struct mcp_call *call, struct command *command, struct buf *text, bool is_error)
{
    command_release(command);
    mcp_call_finish(call, reply_result(buf_text(text), text->length, is_error));
    buf_free(text);
}

/* A script that lacks a program has checked nothing. */
static void on_checked(void *call, struct command *command)
{
    struct buf text = {0};
    show_output(command, &text);
    finish(call, command, &text, command_state(command)->exit_code == SHELL_NOT_FOUND);
}

static void show_findings(const struct command *command, const struct findings *findings,
                          struct buf *text)
{
    const struct command_state *state = command_state(command);
    map_each(entry, &findings->lines) {
        if (text->length >= OUTPUT_LIMIT) {
            reply_add_line(text, "[truncated: more findings are counted than shown]");
            break;
        }
        reply_add_line(text, "%s", entry->key);
    }
    if (state->out.total > state->out.kept.length || state->err.total > state->err.kept.length)
        reply_add_line(text, "[truncated: only the first %d MiB of the linter's output were read]",
                       LINTER_OUTPUT_LIMIT >> 20);
    command_show_timeout(command, text);
    buf_printf(text, "%zu findings", findings->lines.entries.count);
}

static void on_linted(void *owner, struct command *command)
{
    struct mcp_call *call = owner;
    const struct workbench *workbench = call->context;
    const struct command_state *state = command_state(command);
    AUTO(findings_free) struct findings findings = {.root = workbench->workspace.path};
    findings_parse(&findings, buf_text(&state->out.kept), state->out.kept.length);
    findings_parse(&findings, buf_text(&state->err.kept), state->err.kept.length);

    /* A linter that broke must not pass for one that found nothing. */
    bool broke = findings.lines.entries.count == 0 && state->exit_code != 0;
    struct buf text = {0};
    if (broke) {
        reply_add_line(&text, "the linter failed, and its output names no finding:");
        show_output(command, &text);
    } else {
        show_findings(command, &findings, &text);
    }
    finish(call, command, &text, broke);
}

static const struct {
    double default_timeout, longest_timeout;
    size_t limit;
    void (*done)(void *call, struct command *command);
} checks[CHECK_COUNT] = {
    [CHECK_TESTS] = {300, 1800, OUTPUT_LIMIT, on_checked},
    [CHECK_LINT] = {120, 600, LINTER_OUTPUT_LIMIT, on_linted},
    [CHECK_TYPES] = {120, 600, OUTPUT_LIMIT, on_checked},
};

static int start(struct mcp_call *call, enum check check, struct berth_error *err)
{
    struct workbench *workbench = call->context;
    const char *language = json_get_text(call->arguments, "language");
    AUTO(strlist_free) struct strlist argv = {0};
    if (project_command(&workbench->workspace, language, check, &argv, err) < 0)
        return -1;
    struct command_options options = {
        .argv = argv.items,
        .limit = checks[check].limit,
        .call = call,
        .timeout = argument_timeout(call->arguments, checks[check].default_timeout,
                                    checks[check].longest_timeout),
        .owner = call,
        .done = checks[check].done,
    };
    return command_start(workbench, &options, err) != NULL ? 0 : -1;
}

static void run(struct mcp_call *call, enum check check)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (start(call, check, &err) < 0)
        reply_error(call, "%s", err.message);
}

void tool_run_tests(struct mcp_call *call)
{
    run(call, CHECK_TESTS);
}

void tool_run_lint(struct mcp_call *call)
{
    run(call, CHECK_LINT);
}

void tool_run_typecheck(struct mcp_call *call)
{
    run(call, CHECK_TYPES);
}
