#include "tools/codegen/search.h"

#include <string.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "tools/codegen/finder/finder.h"

enum {
    TIMEOUT = 120,
    COMPLAINT_LIMIT = 4 << 10,
    RIPGREP_FAILED = 2, /* 1 only means that nothing matched. */
};

/* Sorting also keeps ripgrep to one thread, which it needs at the limit on processes. */
static const char *const common_options[] = {
    "rg",          "--no-config", "--color=never",    "--null",
    "--sort=path", "--hidden",    "--no-require-git", "--no-ignore-global",
};

static void on_data(void *owner, const char *bytes, size_t length)
{
    struct search *search = owner;
    while (length > 0 && !search->satisfied) {
        const char *end = memchr(bytes, search->terminator, length);
        size_t part = end != NULL ? (size_t)(end - bytes) : length;
        size_t room = SEARCH_RECORD_LIMIT - search->pending.length;
        buf_add(&search->pending, bytes, part < room ? part : room);
        if (end == NULL)
            return;
        search->satisfied = search->pending.length > 0 && !search->record(search, &search->pending);
        if (search->satisfied)
            command_kill(search->command);
        buf_truncate(&search->pending, 0);
        bytes += part + 1;
        length -= part + 1;
    }
}

static void search_free(struct search *search)
{
    place_free(&search->start);
    buf_free(&search->pending);
    mem_free(&search);
}

static void on_done(void *owner, struct command *command)
{
    struct search *search = owner;
    const struct command_state *state = command_state(command);
    AUTO(buf_free) struct buf text = {0};
    search->finish(search, &text);

    /* ripgrep also counts it a failure that its filters left no file to search. */
    bool failed = state->exit_code >= RIPGREP_FAILED && !search->satisfied &&
                  strstr(buf_text(&state->err.kept), "No files were searched") == NULL;
    bool is_error = failed && text.length == 0;
    if (failed) {
        if (!is_error)
            reply_add_line(&text, "[the search is incomplete]");
        capture_show(&state->err, &text);
        command_show_exit(command, &text);
    }
    command_release(command);
    mcp_call_finish(search->call, reply_result(buf_text(&text), text.length, is_error));
    search_free(search);
}

/* The directory to search comes as the standard input, since its name could change meaning. */
static int enter_input(void)
{
    return fchdir(STDIN_FILENO);
}

static int start(struct search *search, const struct strlist *options, bool takes_file,
                 struct berth_error *err)
{
    const char *path = json_get_text(search->call->arguments, "path");
    if (path == NULL || path[0] == '\0')
        path = ".";
    if (workspace_find(search->workspace, path, WALK_EXISTING, &search->start, err) < 0)
        return -1;
    bool is_directory = S_ISDIR(search->start.status.st_mode);
    if (!is_directory && !takes_file)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is not a directory", path);
    AUTO(fd_close) int file = is_directory ? -1 : place_open(&search->start, err);
    if (!is_directory && file < 0)
        return -1;

    AUTO(strlist_free) struct strlist argv = {0};
    for (size_t i = 0; i < COUNT(common_options); i++)
        strlist_add(&argv, common_options[i]);
    strlist_add_all(&argv, options);
    strlist_add(&argv, "--glob");
    strlist_add(&argv, "!.git");
    if (search->start.path[0] == '\0')
        strlist_add(&argv, "--no-ignore-parent");
    strlist_add(&argv, is_directory ? "./" : "-");
    struct command_options command = {
        .argv = argv.items,
        .input = is_directory ? &search->start.dir : &file,
        .prepare = is_directory ? enter_input : NULL,
        .limit = COMPLAINT_LIMIT,
        .call = search->call,
        .timeout = TIMEOUT,
        .owner = search,
        .data = on_data,
        .done = on_done,
    };
    search->command = command_start(search->call->context, &command, err);
    if (berth_error_is(err, BERTH_REASON_COMMAND_NOT_FOUND)) {
        mem_set(&argv.items[0], "/proc/self/exe");
        mem_set(&argv.items[1], FINDER_FLAG); /* In place of an option that it does not need. */
        search->command = command_start(search->call->context, &command, err);
    }
    return search->command != NULL ? 0 : -1;
}

void search_run(struct search *search, struct mcp_call *call, const struct strlist *options,
                bool takes_file)
{
    const struct workbench *workbench = call->context;
    search->call = call;
    search->workspace = &workbench->workspace;
    search->start = PLACE_NONE;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (start(search, options, takes_file, &err) < 0) {
        reply_error(call, "%s", err.message);
        search_free(search);
    }
}

int search_find(const struct search *search, const char *name, struct place *out)
{
    bool in_directory = S_ISDIR(search->start.status.st_mode);
    if (in_directory && !text_starts_with(name, "./"))
        return -1;
    AUTO(mem_free)
    char *path = mem_format("./%s%s", search->start.path, in_directory ? name + 1 : "");
    if (workspace_find(search->workspace, path, WALK_EXISTING, out, NULL) < 0)
        return -1;
    return S_ISREG(out->status.st_mode) ? 0 : -1;
}
