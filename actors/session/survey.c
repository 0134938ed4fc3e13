#include "actors/session/survey.h"

#include <stdlib.h>

#include "actors/session/delivery.h"
#include "actors/session/tool_cache.h"
#include "proto/browser/tools.h"
#include "proto/digest.h"
#include "proto/mcp/codegen.h"
#include "proto/reasons.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    PAGE_LIMIT_MS = 60 * 1000,
    /* Whoever holds the cache's lock may be queued for a slot that this very session holds, so the
     * wait for it ends, after some 20 s. */
    BUSY_LIMIT = 100,
    FIRST_BUSY_MS = 5,
    LONGEST_BUSY_MS = 200,
};

struct survey {
    struct list_node node;
    struct session *session;
    const char *wanted;
    const struct survey_events *events;
    void *user;

    struct service_call *asking;
    struct sandbox_listing listing;
    struct toolbox toolbox;

    /* The server that it has come to. */
    size_t sandbox_index, handler_index;
    struct delivery_options server;
    uint64_t lookup_number;
    unsigned times_busy;
    struct actor_timer pause;
    struct tool_cache_lookup *lock; /* A lookup that missed. */
    struct delivery *delivery;
    struct mcp_tool_pages pages;
};

static void advance(struct survey *survey);
static void ask_sandbox(struct survey *survey);

static void fail(struct survey *survey, const struct berth_error *cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, cause->reason, "cannot list the tools of sandbox %s: %s",
               survey->server.lease->sandbox, cause->message);
    survey->events->done(survey->user, NULL, &err);
}

/* Remembers the tools of the server that it has come to, and goes on. */
static void learn(struct survey *survey, json_t *tools)
{
    struct lease_server *server = lease_server(survey->server.lease, survey->server.handler);
    json_decref(server->tools);
    server->tools = json_incref(tools);
    mem_set(&server->revision, survey->server.sandbox->revision);
    mcp_tool_pages_free(&survey->pages);
    survey->times_busy = 0;
    advance(survey);
}

/* From the sandbox. */

static int add_page(struct survey *survey, const struct mcp_outcome *outcome,
                    struct berth_error *err)
{
    if (outcome->err != NULL)
        return berth_fail_copy(err, outcome->err);
    if (outcome->answer->kind == JSONRPC_ERROR)
        return berth_fail(err, BERTH_REASON_TOOL_SERVER, "its server refused: %s",
                          outcome->answer->error_text);
    return mcp_tool_pages_add(&survey->pages, outcome->answer->result, err);
}

static void on_page(void *user, const struct mcp_outcome *outcome)
{
    struct survey *survey = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    delivery_close(&survey->delivery);
    if (add_page(survey, outcome, &err) < 0) {
        fail(survey, &err);
    } else if (survey->pages.cursor != NULL) {
        ask_sandbox(survey);
    } else {
        /* A claim that is older than its class's last change speaks for this session alone. */
        struct tool_cache_lookup *lock = mem_take(&survey->lock);
        if (lock != NULL && text_equal(survey->server.lease->revision, lock->revision))
            tool_cache_store(survey->session->self, lock, survey->pages.tools);
        else
            message_free(lock);
        learn(survey, survey->pages.tools);
    }
}

static void on_progress(void *user, const struct mcp_progress *progress)
{
    struct survey *survey = user;
    survey->events->progress(survey->user, progress);
}

static void ask_sandbox(struct survey *survey)
{
    static const struct mcp_request_events events = {on_progress, on_page};
    AUTO(json_drop) json_t *params = json_pack("{s:s*}", "cursor", survey->pages.cursor);
    struct delivery_options options = survey->server;
    options.request = (struct mcp_request_options){"tools/list", params, .wants_progress = true};
    options.limit_ms = PAGE_LIMIT_MS;
    survey->delivery = delivery_start(&options, &events, survey);
}

/* From the cache. */

/* Named by all that shapes a server but its revision, so that a new one takes the old one's file.
 */
static char *cache_file_name(const struct survey *survey)
{
    const struct session_settings *settings = survey->session->settings;
    AUTO(mem_free) char *service = endpoint_format(&settings->service.endpoint);
    AUTO(json_drop) json_t *overrides = overrides_encode(settings->overrides);
    AUTO(buf_free) struct buf flags = {0};
    json_write(&flags, overrides);
    const char *parts[] = {
        service,
        settings->namespace != NULL ? settings->namespace : "",
        settings->runtime,
        survey->server.sandbox->name,
        survey->server.handler->name,
        flags.data,
    };
    AUTO(mem_free) char *digest = digest_hex(parts, COUNT(parts), DIGEST_DIGITS / 2);
    return mem_format("%s.json", digest);
}

static void ask_cache(struct actor *self, struct actor_timer *timer)
{
    struct survey *survey = CONTAINER_OF(timer, struct survey, pause);
    AUTO(mem_free) char *name = cache_file_name(survey);
    survey->lookup_number = ++survey->session->last_lookup;
    tool_cache_look(self, survey->lookup_number, survey->session->settings->cache_dir, name,
                    survey->server.sandbox->revision);
}

static struct survey *take_asker(const struct session *session, uint64_t lookup_number)
{
    list_each(node, &session->surveys) {
        struct survey *survey = CONTAINER_OF(node, struct survey, node);
        if (survey->lookup_number == lookup_number) {
            survey->lookup_number = 0;
            return survey;
        }
    }
    return NULL;
}

void survey_on_lookup(struct actor *self, void *message)
{
    struct tool_cache_lookup *lookup = message;
    struct survey *survey = take_asker(actor_state(self), lookup->number);
    if (lookup->outcome == TOOL_CACHE_FAILED)
        session_note(actor_state(self), "the list of tools is not cached: %s", lookup->err.message);
    if (survey == NULL)
        return;

    if (lookup->outcome == TOOL_CACHE_HIT) {
        learn(survey, lookup->tools);
    } else if (lookup->outcome == TOOL_CACHE_BUSY && ++survey->times_busy < BUSY_LIMIT) {
        int64_t pause_ms = backoff_ms(survey->times_busy, FIRST_BUSY_MS, LONGEST_BUSY_MS);
        actor_timer_start(self, &survey->pause, actor_now(self) + pause_ms, ask_cache);
    } else {
        survey->lock = lookup->outcome == TOOL_CACHE_MISS ? actor_keep(self) : NULL;
        ask_sandbox(survey);
    }
}

/* The walk. */

/* Finds the server at the indices, or the next after it. Returns 1, or 0 past the last. */
static int find_server(struct survey *survey, struct berth_error *err)
{
    for (; survey->sandbox_index < survey->session->settings->sandboxes->count;
         survey->sandbox_index++, survey->handler_index = 0) {
        struct delivery_options *server = &survey->server;
        server->lease = &survey->session->leases[survey->sandbox_index];
        server->sandbox = sandbox_listing_find(&survey->listing, server->lease->sandbox, err);
        if (server->sandbox == NULL)
            return -1;
        if (survey->handler_index < server->sandbox->handler_count) {
            server->handler = &server->sandbox->handlers[survey->handler_index];
            return 1;
        }
    }
    return 0;
}

/* The tools of the server that it has come to, if they are at hand. */
static const json_t *known_tools(const struct survey *survey)
{
    const struct listed_sandbox *sandbox = survey->server.sandbox;
    struct lease_server *server = lease_server(survey->server.lease, survey->server.handler);
    if (!text_equal(server->revision, sandbox->revision))
        json_drop(&server->tools);
    if (server->tools == NULL && (sandbox->built_in || sandbox->browser)) {
        server->tools = sandbox->browser ? browser_tools_to_json() : codegen_tools_to_json();
        mem_set(&server->revision, sandbox->revision);
    }
    return server->tools;
}

static bool has_wanted(const struct survey *survey)
{
    return survey->wanted != NULL && toolbox_find(&survey->toolbox, survey->wanted) != NULL;
}

static void advance(struct survey *survey)
{
    struct session *session = survey->session;
    AUTO(berth_error_clear) struct berth_error err = {0};
    while (!has_wanted(survey) && find_server(survey, &err) > 0) {
        const json_t *tools = known_tools(survey);
        if (tools == NULL) {
            if (session->settings->cache_dir != NULL)
                ask_cache(session->self, &survey->pause);
            else
                ask_sandbox(survey);
            return;
        }
        toolbox_add(&survey->toolbox, survey->server.sandbox, survey->server.handler, tools);
        survey->handler_index++;
    }
    if (err.reason != NULL) {
        fail(survey, &err);
        return;
    }
    for (size_t i = 0; i < survey->toolbox.notes.count; i++)
        session_note(session, "%s", survey->toolbox.notes.items[i]);
    survey->events->done(survey->user, &survey->toolbox, NULL);
}

static void on_listing(void *user, const json_t *answer, const struct berth_error *cause)
{
    struct survey *survey = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    survey->asking = NULL;
    if (cause == NULL && sandbox_listing_decode(answer, &survey->listing, &err) == 0)
        advance(survey);
    else
        survey->events->done(survey->user, NULL, cause != NULL ? cause : &err);
}

struct survey *survey_start(struct session *session, const char *wanted,
                            const struct survey_events *events, void *user)
{
    struct survey *survey = mem_zalloc(sizeof *survey);
    *survey = (struct survey){.session = session, .wanted = wanted, .events = events, .user = user};
    list_append(&session->surveys, &survey->node);
    survey->asking = session_ask_listing(session, on_listing, survey);
    return survey;
}

void survey_close(struct survey **slot)
{
    struct survey *survey = mem_take(slot);
    if (survey == NULL)
        return;
    list_remove(&survey->session->surveys, &survey->node);
    service_abandon(&survey->asking);
    actor_timer_stop(&survey->pause);
    delivery_close(&survey->delivery);
    message_free(survey->lock);
    mcp_tool_pages_free(&survey->pages);
    toolbox_free(&survey->toolbox);
    sandbox_listing_free(&survey->listing);
    free(survey);
}
