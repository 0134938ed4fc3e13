#include "tools/browser/engine.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/browser/tools.h"
#include "proto/limits.h"
#include "proto/mcp/upstream.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "tools/browser/profile.h"

enum {
    ANSWER_MS = 130 * 1000, /* agent-browser itself gives up on a call after two minutes. */
    /* A result holds its text three times over. */
    ANSWER_LIMIT = 2 * LIMIT_MCP_MESSAGE,
};

static int exchange(struct engine *self, const json_t *request, struct buf *answer,
                    struct berth_error *err)
{
    struct patience patience = patience_begin(self->stop_fd, ANSWER_MS);
    AUTO(buf_free) struct buf line = {0};
    json_write(&line, request);
    buf_add_char(&line, '\n');
    if (patience_send(&patience, self->fd, &line, err) < 0)
        return -1;

    bool too_large = false;
    do {
        too_large |= answer->length > ANSWER_LIMIT;
        if (too_large)
            buf_truncate(answer, 0);
        if (patience_read(&patience, self->fd, answer, err) < 0)
            return -1;
    } while (answer->data[answer->length - 1] != '\n');
    if (too_large)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "its answer is over %d MiB; ask for a part of the page",
                          ANSWER_LIMIT >> 20);
    return 0;
}

/* Consumes `params`. */
static json_t *ask(struct engine *self, const char *method, json_t *params, struct berth_error *err)
{
    AUTO(json_drop) json_t *request = jsonrpc_request(++self->last_id, method, params);
    AUTO(buf_free) struct buf answer = {0};
    if (exchange(self, request, &answer, err) < 0) {
        berth_fail_context(err, "agent-browser");
        return NULL;
    }
    struct jsonrpc_message message = {0};
    AUTO(json_drop) json_t *value = mcp_upstream_parse(answer.data, answer.length, &message, NULL);
    if (value == NULL || json_integer_value(message.id) != self->last_id)
        berth_fail(err, BERTH_REASON_GONE, "agent-browser sent what is no answer");
    else if (message.kind != JSONRPC_RESULT)
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "agent-browser: %s", message.error_text);
    else
        return json_incref(message.result);
    return NULL;
}

json_t *engine_call(struct engine *engine, const char *tool, json_t *arguments,
                    struct berth_error *err)
{
    return ask(engine, "tools/call", json_pack("{s:s, s:O*}", "name", tool, "arguments", arguments),
               err);
}

json_t *engine_require(struct engine *engine, const char *tool, json_t *arguments,
                       struct berth_error *err)
{
    AUTO(json_drop) json_t *result = engine_call(engine, tool, arguments, err);
    json_decref(arguments);
    if (!json_get_bool(result, "isError", false))
        return mem_take(&result);
    AUTO(mem_free) char *text = browser_tool_text(&(struct browser_tool){0}, result);
    berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s", text);
    return NULL;
}

int engine_clear_tab(struct engine *engine, struct berth_error *err)
{
    json_t *blank = json_pack("{s:s}", "url", "about:blank");
    AUTO(json_drop) json_t *result = engine_require(engine, BROWSER_TOOL("open"), blank, err);
    return result != NULL ? 0 : -1;
}

static int check_program(const char *name, const char *path, struct berth_error *err)
{
    if (access(path, X_OK) == 0)
        return 0;
    return berth_fail(
        err, BERTH_REASON_COMMAND_NOT_FOUND,
        "%s is not installed at %s; run `tools/setup --browser` in berth's source, or "
        "in a cluster use the image berth-browser",
        name, path);
}

/* What the programs print may quote a page, so it is kept from the log. */
static int spawn(struct engine *self, const struct settings *settings, struct berth_error *err)
{
    AUTO(mem_free) char *home = mem_strdup("/tmp/berth-browser-XXXXXX");
    if (mkdtemp(home) == NULL)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make a directory in /tmp");
    self->home = mem_take(&home);
    AUTO(strlist_free) struct strlist env = {0};
    if (profile_make(self->home, settings, &env, err) < 0)
        return -1;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make a socket");
    self->fd = ends[0];
    AUTO(fd_close) int theirs = ends[1];
    const struct process_options options = {
        .argv = (char *const[]){(char *)settings->agent, "mcp", "--tools", "all", NULL},
        .env = env.items,
        .directory = self->home,
        .stdio = {theirs, theirs, -1},
        .expendable = true,
    };
    self->pid = process_spawn(&options, err);
    return self->pid < 0 ? -1 : 0;
}

static int launch(struct engine *self, struct berth_error *err)
{
    AUTO(json_drop) json_t *greeting = ask(self, "initialize", mcp_initialize_params(), err);
    if (greeting == NULL || engine_clear_tab(self, err) < 0)
        return -1;
    AUTO(json_drop) json_t *found = engine_require(self, BROWSER_TOOL("get_cdp_url"), NULL, err);
    if (found == NULL)
        return -1;
    const char *url = json_get_text(browser_result_data(found), "cdpUrl");
    struct patience patience = patience_begin(self->stop_fd, ANSWER_MS);
    self->devtools = devtools_open(url != NULL ? url : "", &patience, err);
    if (self->devtools == NULL)
        return -1;
    /* That is a port which shows the screen to whoever connects. */
    AUTO(json_drop)
    json_t *closed = engine_require(self, BROWSER_TOOL("stream_disable"), NULL, err);
    return closed != NULL ? 0 : -1;
}

struct engine *engine_start(const struct settings *settings, int stop_fd, struct berth_error *err)
{
    AUTO(engine_stop) struct engine *self = mem_zalloc(sizeof *self);
    *self = (struct engine){.stop_fd = stop_fd, .fd = -1};
    if (check_program("Chromium", settings->chromium, err) == 0 &&
        check_program("agent-browser", settings->agent, err) == 0 &&
        spawn(self, settings, err) == 0 && launch(self, err) == 0)
        return mem_take(&self);
    berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "the browser did not start: %s", err->message);
    return NULL;
}

void engine_stop(struct engine **engine)
{
    struct engine *self = mem_take(engine);
    if (self == NULL)
        return;
    devtools_close(&self->devtools);
    fd_close(&self->fd);
    if (self->pid > 0) {
        kill(-self->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
    }
    if (self->home != NULL)
        profile_destroy(self->home);
    free(self->home);
    free(self);
}
