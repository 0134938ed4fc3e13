#include "tools/codegen/bash.h"

#include <string.h>
#include <time.h>

#include "runtime/base/random.h"
#include "runtime/base/timestamp.h"
#include "runtime/io/process.h"
#include "tools/codegen/command.h"

enum {
    DEFAULT_TIMEOUT = 120,
    LONGEST_TIMEOUT = 600,
    OUTPUT_LIMIT = 100 << 10,
    BACKGROUND_OUTPUT_LIMIT = 1 << 20,
    SCRIPT_LIMIT = 128 << 10, /* The kernel's, on one argument. */
    SHELL_LIMIT = 64,
    SHELL_ID_BYTES = 8,
};

/* A command in the background. */
struct shell {
    struct command *command;
    char *script;
    time_t started;
};

static struct command *start_shell(struct mcp_call *call, struct command_options options,
                                   struct berth_error *err)
{
    const char *script = json_get_text(call->arguments, "command");
    if (script[0] == '\0') {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "command is empty");
        return NULL;
    }
    if (strlen(script) >= SCRIPT_LIMIT) {
        berth_fail(err, BERTH_REASON_TOO_LARGE,
                   "command is past the limit of %d KiB; Write it to a file, and run that",
                   SCRIPT_LIMIT >> 10);
        return NULL;
    }
    char *argv[] = {"bash", "-c", "--", (char *)script, NULL};
    options.argv = argv;
    struct command *command = command_start(call->context, &options, err);
    if (command != NULL || !berth_error_is(err, BERTH_REASON_COMMAND_NOT_FOUND))
        return command;
    argv[0] = "sh";
    return command_start(call->context, &options, err);
}

static void on_done(void *call, struct command *command)
{
    AUTO(buf_free) struct buf text = {0};
    capture_show(&command_state(command)->out, &text);
    if (command_state(command)->exit_code != 0)
        command_show_exit(command, &text);
    command_release(command);
    reply_text(call, &text);
}

static void run_in_foreground(struct mcp_call *call)
{
    struct command_options options = {
        .merged = true,
        .limit = OUTPUT_LIMIT,
        .call = call,
        .timeout = argument_timeout(call->arguments, DEFAULT_TIMEOUT, LONGEST_TIMEOUT),
        .owner = call,
        .done = on_done,
    };
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (start_shell(call, options, &err) == NULL)
        reply_error(call, "%s", err.message);
}

static void forget_shell(struct workbench *workbench, const char *id)
{
    struct shell *shell = map_remove(&workbench->shells, id);
    command_release(shell->command);
    mem_free(&shell->script);
    mem_free(&shell);
}

static void kill_shell(struct workbench *workbench, const char *id)
{
    const struct shell *shell = map_get(&workbench->shells, id);
    command_kill(shell->command);
    forget_shell(workbench, id);
}

/* If need be, forgets the oldest that has completed. */
static bool make_room(struct workbench *workbench)
{
    if (workbench->shells.entries.count < SHELL_LIMIT)
        return true;
    map_each(entry, &workbench->shells) {
        const struct shell *shell = entry->value;
        if (!command_state(shell->command)->running) {
            forget_shell(workbench, entry->key);
            return true;
        }
    }
    return false;
}

static void run_in_background(struct mcp_call *call)
{
    struct workbench *workbench = call->context;
    if (!make_room(workbench)) {
        reply_error(call, "the limit of %d background commands is reached; end one with KillShell",
                    SHELL_LIMIT);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct command *command =
        start_shell(call, (struct command_options){.limit = BACKGROUND_OUTPUT_LIMIT}, &err);
    if (command == NULL) {
        reply_error(call, "%s", err.message);
        return;
    }
    struct shell *shell = mem_zalloc(sizeof(*shell));
    *shell =
        (struct shell){command, mem_strdup(json_get_text(call->arguments, "command")), time(NULL)};
    AUTO(mem_free) char *id = random_hex(SHELL_ID_BYTES);
    map_put(&workbench->shells, id, shell);

    AUTO(buf_free) struct buf text = {0};
    buf_printf(&text, "shell_id: %s", id);
    reply_text(call, &text);
}

void tool_bash(struct mcp_call *call)
{
    if (json_get_bool(call->arguments, "run_in_background", false))
        run_in_background(call);
    else
        run_in_foreground(call);
}

/* Returns NULL after answering the call. */
static const struct shell *find_shell(struct mcp_call *call)
{
    const struct workbench *workbench = call->context;
    const char *id = json_get_text(call->arguments, "shell_id");
    const struct shell *shell = map_get(&workbench->shells, id);
    if (shell == NULL)
        reply_error(call, "unknown shell_id: %.200s", id);
    return shell;
}

void tool_bash_output(struct mcp_call *call)
{
    const struct shell *shell = find_shell(call);
    if (shell == NULL)
        return;
    const struct command_state *state = command_state(shell->command);
    AUTO(buf_free) struct buf text = {0};
    reply_add_line(&text, "command: %s", shell->script);
    if (state->running)
        reply_add_line(&text, "status: running");
    else
        reply_add_line(&text, "status: completed (exit %d)", state->exit_code);
    reply_add_line(&text, "started: %s", timestamp_format_seconds(shell->started * 1000).text);
    reply_add_line(&text, "--- stdout ---");
    capture_show(&state->out, &text);
    reply_add_line(&text, "--- stderr ---");
    capture_show(&state->err, &text);
    reply_text(call, &text);
}

void tool_kill_shell(struct mcp_call *call)
{
    if (find_shell(call) == NULL)
        return;
    const char *id = json_get_text(call->arguments, "shell_id");
    kill_shell(call->context, id);
    AUTO(buf_free) struct buf text = {0};
    buf_printf(&text, "killed: %s", id);
    reply_text(call, &text);
}

void bash_kill_shells(struct workbench *workbench)
{
    map_each(entry, &workbench->shells)
        kill_shell(workbench, entry->key);
    map_free(&workbench->shells);
}
