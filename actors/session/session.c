#include <stdlib.h>

#include "actors/session/declare.h"
#include "actors/session/job.h"
#include "actors/session/lease.h"
#include "actors/session/survey.h"
#include "actors/session/tool_cache.h"

enum {
    LISTING_TIMEOUT_MS = 30 * 1000,
    NOTE_LIMIT = 100, /* A sandbox's flawed tools must not flood the log. */
};

struct session_args {
    const struct session_settings *settings;
    char *name;
    enum session_origin origin;
};

struct service_call *session_ask_listing(struct session *session, service_done *done, void *user)
{
    AUTO(mem_free)
    char *path = sandbox_listing_path(session->settings->namespace, session->settings->runtime);
    struct service_request request = {
        .path = path,
        .timeout_ms = LISTING_TIMEOUT_MS,
        .revives = true,
    };
    return service_call(&session->service, &request, done, user);
}

void session_note(struct session *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = mem_vformat(format, args);
    va_end(args);
    if (map_get(&session->notes, line) != NULL || session->notes.entries.count > NOTE_LIMIT)
        return;
    map_put(&session->notes, line, session);
    bool last = session->notes.entries.count > NOTE_LIMIT;
    session->settings->note(last ? "further notes on this session's tools are left out" : line);
}

char *session_locate(const struct session *session, const char *path)
{
    const char *root = session->settings->content_root;
    if (root == NULL)
        return mem_format("%s under the service's content root", path);
    return mem_format("%s/%s", root, path);
}

/* A failure here needs no report: the first request meets it again. */
static void acquire_eager_sandboxes(void *user, const json_t *answer, const struct berth_error *err)
{
    struct session *session = user;
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    if (err != NULL || (session->phase != SESSION_OPEN && session->made_up) ||
        sandbox_listing_decode(answer, &listing, NULL) < 0)
        return;

    for (size_t i = 0; i < session->settings->sandboxes->count; i++) {
        struct lease *lease = &session->leases[i];
        const struct listed_sandbox *sandbox = sandbox_listing_find(&listing, lease->sandbox, NULL);
        if (sandbox != NULL && sandbox->eager)
            lease_acquire(lease, 0, NULL, NULL);
    }
}

void session_acquire_eager(struct session *session)
{
    session_ask_listing(session, acquire_eager_sandboxes, session);
}

/* Takes the next step toward the end, whenever no call to the service is under way. */
static void wind_down(struct service *service)
{
    struct session *session = CONTAINER_OF(service, struct session, service);
    if (session->phase == SESSION_SETTLING && session->made_up) {
        session->phase = SESSION_RELEASING;
        actor_set_label(session->self, "releasing");
        for (size_t i = 0; i < session->settings->sandboxes->count; i++)
            lease_release(&session->leases[i]);
    }
    if (service->calls.count > 0)
        return;

    if (session->release_failure.reason != NULL)
        actor_refuse_with(session->self, session->ender, &session->release_failure);
    else
        actor_reply(session->self, session->ender, NULL);
    actor_exit(session->self);
}

static void on_request(struct actor *self, void *message)
{
    struct session *session = actor_state(self);
    struct session_request *request = message;
    if (session->phase == SESSION_OPEN)
        job_start(session, actor_keep(self));
    else
        actor_refuse(self, request->head.reply_to, BERTH_REASON_GONE, "the conversation has ended");
}

static void on_cancel(struct actor *self, void *message)
{
    const struct session_cancel *cancel = message;
    jobs_cancel(actor_state(self), cancel->ticket);
}

static void on_end(struct actor *self, void *message)
{
    struct session *session = actor_state(self);
    session->phase = SESSION_SETTLING;
    session->ender = ((struct message *)message)->reply_to;
    session->service.idle = wind_down;
    jobs_cancel(session, NULL);
    if (session->service.calls.count == 0)
        wind_down(&session->service);
}

static void start(struct actor *self, const void *arguments)
{
    const struct session_args *args = arguments;
    const struct strlist *sandboxes = args->settings->sandboxes;
    struct session *session = actor_state(self);
    *session = (struct session){
        .self = self,
        .settings = args->settings,
        .name = args->name,
        .made_up = args->origin == SESSION_MADE_UP,
        .leases = mem_array(sandboxes->count, sizeof(struct lease)),
    };
    service_open(&session->service, self, &args->settings->service);
    for (size_t i = 0; i < sandboxes->count; i++)
        lease_init(&session->leases[i], session, sandboxes->items[i]);
    actor_set_label(self, "open");
    if (args->origin != SESSION_DECLARED)
        session_acquire_eager(session);
}

static void stop(struct actor *self)
{
    struct session *session = actor_state(self);
    jobs_cancel(session, NULL);
    for (size_t i = 0; i < session->settings->sandboxes->count; i++)
        lease_free(&session->leases[i]);
    free(session->leases);
    declare_abandon(session);
    free(session->delegation);
    json_decref(session->claims);
    service_close(&session->service);
    map_free(&session->notes);
    berth_error_clear(&session->release_failure);
}

static const struct actor_kind session_kind = {
    .name = "session",
    .state_size = sizeof(struct session),
    .handlers =
        (const struct actor_handler[]){
            {&session_request_type, on_request},
            {&session_declare_type, declare_on_request},
            {&session_cancel_type, on_cancel},
            {&session_end_type, on_end},
            {&tool_cache_lookup_type, survey_on_lookup},
            SERVICE_HANDLER,
            {0},
        },
    .start = start,
    .stop = stop,
};

static void free_args(void *arguments)
{
    struct session_args *args = arguments;
    free(args->name);
    free(args);
}

struct actor_ref session_spawn(struct actor *self, const struct session_settings *settings,
                               const char *name, enum session_origin origin)
{
    struct session_args *args = mem_zalloc(sizeof *args);
    *args = (struct session_args){settings, mem_strdup(name), origin};
    struct actor_options options = {.child = true, .args = args, .free_args = free_args};
    return actor_spawn(self, &session_kind, &options);
}
