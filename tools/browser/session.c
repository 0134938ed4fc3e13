#include "tools/browser/session.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "proto/browser/address.h"
#include "proto/browser/state.h"
#include "proto/browser/tools.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "tools/browser/profile.h"

#define REAUTH_REQUIRED "connection_reauth_required"

enum {
    DELIVERY_MS = 30 * 1000
};

static int await_files(const struct settings *settings, int stop_fd, struct berth_error *err)
{
    struct patience patience = patience_begin(stop_fd, DELIVERY_MS);
    for (size_t i = 0; i < settings->states.count; i++) {
        const char *path = settings->states.items[i];
        while (access(path, F_OK) < 0)
            if (!settings->states_are_sent || patience_pause(&patience, NULL) < 0)
                return berth_fail(err, BERTH_REASON_BAD_STORAGE_STATE,
                                  "the storage state has not arrived at %s, and the browser does "
                                  "not run without it",
                                  path);
    }
    return 0;
}

static int take_file(struct session *session, const char *path, struct berth_error *err)
{
    AUTO(buf_free) struct buf bytes = {0};
    int cause = fd_read_file(AT_FDCWD, path, STORAGE_STATE_LIMIT, &bytes) < 0 ? errno : 0;
    if (unlink(path) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_STORAGE_STATE, "it cannot be deleted");
    errno = cause;
    if (cause != 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_STORAGE_STATE, "it cannot be read");
    AUTO(json_drop) json_t *state = storage_state_parse(buf_text(&bytes), bytes.length, err);
    if (state == NULL)
        return -1;
    storage_state_extend(session->state, state);
    return storage_state_hide(state, &session->scrubber, err);
}

static int check_ended(const struct session *session, struct berth_error *err)
{
    return session->ended.reason != NULL ? berth_fail_copy(err, &session->ended) : 0;
}

int session_open(struct session *session, const struct settings *settings, int stop_fd,
                 struct berth_error *err)
{
    if (session->state == NULL) {
        if (await_files(settings, stop_fd, err) < 0)
            return -1;
        session->state = json_pack("{s:[], s:[]}", "cookies", "origins");
        for (size_t i = 0; i < settings->states.count; i++)
            if (take_file(session, settings->states.items[i], &session->ended) < 0)
                berth_fail_context(&session->ended, "the storage state %s",
                                   settings->states.items[i]);
    }
    /* berth sends them again whenever the sandbox may have restarted. */
    for (size_t i = 0; settings->states_are_sent && i < settings->states.count; i++)
        unlink(settings->states.items[i]);
    return check_ended(session, err);
}

void session_close(struct session *session)
{
    json_drop(&session->state);
    scrubber_free(&session->scrubber);
    berth_error_clear(&session->ended);
}

int session_load(struct session *session, struct engine *engine, struct buf *notes,
                 struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/state.json", engine->home);
    AUTO(json_drop) json_t *loaded = NULL;
    if (profile_write(path, session->state, err) == 0)
        loaded = engine_require(engine, BROWSER_TOOL("state_load"),
                                json_pack("{s:s}", "path", path), err);
    unlink(path);
    if (loaded == NULL)
        return berth_fail(err, BERTH_REASON_BAD_STORAGE_STATE,
                          "the browser did not take the storage state: %s", err->message);

    const json_t *skipped = json_object_get(browser_result_data(loaded), "skippedOrigins");
    if (json_array_size(skipped) > 0) {
        buf_add_text(notes, "\nThe session's storage was not loaded for these origins: ");
        json_write(notes, skipped);
    }
    /* Loading visits each origin before that has its storage, so the page may look signed out. */
    return engine_clear_tab(engine, err);
}

int session_check(struct session *session, const struct settings *settings,
                  const struct strlist *urls, struct berth_error *err)
{
    const struct strlist *patterns = &settings->signed_out_urls;
    for (size_t i = 0; i < urls->count; i++) {
        for (size_t j = 0; j < patterns->count; j++) {
            if (!browser_address_matches(patterns->items[j], urls->items[i]))
                continue;
            berth_fail(&session->ended, REAUTH_REQUIRED,
                       "the site has signed this browser out (it reached %s). Do not try to sign "
                       "in: ask the user to save a new session for the Connection, and to release "
                       "this sandbox",
                       patterns->items[j]);
            return check_ended(session, err);
        }
    }
    return check_ended(session, err);
}

int session_learn(struct session *session, struct engine *engine, int64_t page_ms,
                  struct berth_error *err)
{
    AUTO(json_drop) json_t *latest = json_object();
    struct patience patience = patience_begin(engine->stop_fd, ENGINE_PROMPT_MS);
    if (devtools_cookies(engine->devtools, &patience, latest, err) < 0)
        return -1;
    patience = patience_begin(engine->stop_fd, page_ms);
    int status = devtools_origins(engine->devtools, &patience, latest, err);
    storage_state_update(session->state, latest);
    if (storage_state_hide(latest, &session->scrubber, &session->ended) == 0)
        return status;
    berth_fail_context(&session->ended, "this sandbox must be released");
    return berth_fail_copy(err, &session->ended);
}
