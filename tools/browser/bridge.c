#include "tools/browser/bridge.h"

#include <string.h>
#include <unistd.h>

#include "proto/browser/address.h"
#include "runtime/base/text.h"

#define REASON_CRASHED "BrowserCrashed"

enum {
    GLANCE_MS = 1000, /* For a page that may well be unable to answer. */
};

struct call {
    const struct browser_tool *tool;
    json_t *arguments;
    json_t *result; /* agent-browser's. */
    struct buf notes;
};

static void call_free(struct call *call)
{
    json_drop(&call->arguments);
    json_drop(&call->result);
    buf_free(&call->notes);
}

static bool is_signed_in(const struct bridge *self)
{
    return self->settings->states.count > 0;
}

static bool is_tool(const struct call *call, const char *name)
{
    return text_equal(call->tool->mcp.name, name);
}

static int check_risk(const struct bridge *self, const struct browser_tool *tool,
                      struct berth_error *err)
{
    if (tool->risk == BROWSER_ANONYMOUS)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "%s is refused while the browser is signed in, since it could show or "
                          "drop the session",
                          tool->mcp.name);
    if (tool->risk == BROWSER_PICTURES && !self->settings->allow_screenshots)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "a screenshot is refused while the browser is signed in, since it cannot "
                          "be scrubbed; use snapshot or read, or have the user add "
                          "-allow-screenshots to the class's args");
    return 0;
}

/* With a proxy no page can reach DevTools; this is for a browser that has none. */
static int check_port(const struct bridge *self, const struct call *call, struct berth_error *err)
{
    const char *url = json_get_text(call->arguments, "url");
    if (url == NULL || self->settings->proxy != NULL ||
        browser_address_check(url, NULL) != devtools_port(self->engine->devtools))
        return 0;
    return berth_fail(err, BERTH_REASON_FORBIDDEN,
                      "the url is refused: that port is the browser's own");
}

static int need_engine(struct bridge *self, struct call *call, struct berth_error *err)
{
    if (self->engine != NULL)
        return 0;
    AUTO(engine_stop) struct engine *engine = engine_start(self->settings, self->stop_fd, err);
    if (engine == NULL ||
        (is_signed_in(self) && session_load(&self->session, engine, &call->notes, err) < 0))
        return -1;
    self->engine = mem_take(&engine);
    return 0;
}

/* Whether this is still the same browser, and still signed in. */
static int check_browser(struct bridge *self, struct berth_error *err)
{
    struct patience patience = patience_begin(self->stop_fd, ENGINE_PROMPT_MS);
    AUTO(strlist_free) struct strlist urls = {0};
    if (devtools_tabs(self->engine->devtools, &patience, &urls, err) < 0)
        return berth_fail_context(err, "Chromium");
    return is_signed_in(self) ? session_check(&self->session, self->settings, &urls, err) : 0;
}

/* A value that is replaced during the call can be known only from before it. A page that does not
 * answer holds nothing up here, since the call may be what frees it. */
static int look_before(struct bridge *self, struct berth_error *err)
{
    if (is_signed_in(self))
        session_learn(&self->session, self->engine, GLANCE_MS, NULL);
    return check_browser(self, err);
}

static int look_after(struct bridge *self, const struct call *call, struct berth_error *err)
{
    bool dialog = json_get_bool(browser_result_data(call->result), "dialogOpened", false);
    AUTO(berth_error_clear) struct berth_error unseen = {0};
    if (is_signed_in(self))
        session_learn(&self->session, self->engine, dialog ? GLANCE_MS : ENGINE_PROMPT_MS, &unseen);
    if (check_browser(self, err) < 0)
        return -1;
    if (berth_error_is(&unseen, BERTH_REASON_TIMEOUT))
        return berth_fail(err, BERTH_REASON_OVERLOADED,
                          "the call ran, but its result is withheld: a page does not answer, so "
                          "the session's values are not known. If it shows a dialog, call "
                          "dialog_accept or dialog_dismiss; otherwise close its tab");
    return unseen.reason != NULL ? berth_fail_copy(err, &unseen) : 0;
}

/* Given a url, agent-browser's `read` would fetch it by a client of its own, with no session. */
static int forward(struct bridge *self, struct call *call, struct berth_error *err)
{
    json_t *url = json_object_get(call->arguments, "url");
    if (url != NULL && is_tool(call, BROWSER_TOOL("read"))) {
        AUTO(json_drop) json_t *place = json_pack("{s:O}", "url", url);
        call->result = engine_call(self->engine, BROWSER_TOOL("open"), place, err);
        if (call->result == NULL || json_get_bool(call->result, "isError", false))
            return call->result != NULL ? 0 : -1;
        json_drop(&call->result);
        json_object_del(call->arguments, "url");
        if (look_before(self, err) < 0)
            return -1;
    }
    call->result = engine_call(self->engine, call->tool->mcp.name, call->arguments, err);
    return call->result != NULL ? 0 : -1;
}

static int run(struct bridge *self, struct call *call, const json_t *given, struct berth_error *err)
{
    if (is_signed_in(self) &&
        (session_open(&self->session, self->settings, self->stop_fd, err) < 0 ||
         check_risk(self, call->tool, err) < 0))
        return -1;
    call->arguments = browser_tool_arguments(call->tool, given, err);
    if (call->arguments == NULL)
        return -1;
    if (is_tool(call, BROWSER_TOOL("close"))) {
        engine_stop(&self->engine);
        call->result = mcp_tool_result("closed", strlen("closed"), false);
        return 0;
    }
    if (need_engine(self, call, err) < 0 || check_port(self, call, err) < 0 ||
        look_before(self, err) < 0 || forward(self, call, err) < 0)
        return -1;
    return look_after(self, call, err);
}

/* Returns the image in a screenshot's result, and deletes the file that it was also saved in. */
static json_t *take_picture(const struct call *call, struct berth_error *err)
{
    const char *path = json_get_text(browser_result_data(call->result), "path");
    if (call->tool->risk != BROWSER_PICTURES || path == NULL)
        return NULL;
    unlink(path);
    json_t *picture = json_array_get(json_object_get(call->result, "content"), 1);
    if (text_equal(json_get_text(picture, "type"), "image"))
        return picture;
    berth_fail(err, BERTH_REASON_TOO_LARGE,
               "the picture is too large; ask for jpeg, or leave out fullPage");
    return NULL;
}

static void recover(struct bridge *self, struct berth_error *err)
{
    bool crashed =
        berth_error_is(err, BERTH_REASON_GONE) || berth_error_is(err, BERTH_REASON_TIMEOUT);
    if (crashed || self->session.ended.reason != NULL)
        engine_stop(&self->engine);
    if (crashed)
        berth_fail(
            err, REASON_CRASHED,
            "the browser has crashed (%s), and its tabs are lost. The next call starts a new one%s",
            err->message, is_signed_in(self) ? ", signed in as this one was" : "");
}

json_t *bridge_call(struct bridge *bridge, const struct browser_tool *tool, const json_t *arguments)
{
    AUTO(call_free) struct call call = {.tool = tool};
    AUTO(berth_error_clear) struct berth_error err = {0};
    json_t *picture = run(bridge, &call, arguments, &err) == 0 ? take_picture(&call, &err) : NULL;
    recover(bridge, &err);

    bool failed = err.reason != NULL;
    AUTO(mem_free)
    char *text = failed ? mem_strdup(err.message) : browser_tool_text(tool, call.result);
    AUTO(mem_free) char *whole = mem_format("%s%s", text, buf_text(&call.notes));
    AUTO(mem_free) char *shown = scrubber_apply(&bridge->session.scrubber, whole);
    if (failed)
        return mcp_tool_error("%s: %s", err.reason, shown);
    json_t *result =
        mcp_tool_result(shown, strlen(shown), json_get_bool(call.result, "isError", false));
    json_array_append(json_object_get(result, "content"), picture);
    return result;
}

void bridge_close(struct bridge *bridge)
{
    engine_stop(&bridge->engine);
    session_close(&bridge->session);
}
