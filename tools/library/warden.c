/* The warden: takes each sandbox of a program's launchers through its steps, between the launchers'
 * driver and the program. All but warden_catch_up runs on the driver's thread. */
#include "proto/reasons.h"
#include "tools/library/sandbox.h"

static const struct message_type catch_up_type = {"catch-up", sizeof(struct message),
                                                  .urgent = true};

static void begin(struct berth_sandbox *sandbox)
{
    const struct berth_launcher *launcher = &sandbox->adapter->given;
    sandbox->phase = SANDBOX_STARTING;
    sandbox->adapter->service->warden.launched++;
    sandbox->launched = launcher->launch(launcher->context, sandbox);
}

static bool is_live(const struct berth_sandbox *sandbox)
{
    return sandbox->phase == SANDBOX_STARTING || sandbox->phase == SANDBOX_READY;
}

static void end(struct berth_sandbox *sandbox)
{
    const struct berth_launcher *launcher = &sandbox->adapter->given;
    sandbox->phase = SANDBOX_ENDING;
    launcher->destroy(launcher->context, sandbox, sandbox->launched);
}

/* Of one that ended because the service is closing, the driver hears nothing: its claim stays as it
 * is, for the next service. */
static void forget(struct berth_sandbox *sandbox)
{
    sandbox->inner->data = NULL;
    if (sandbox->unwanted || sandbox->failure.reason != NULL)
        launcher_sandbox_ended(sandbox->inner, sandbox->unwanted ? NULL : &sandbox->failure);
    list_remove(&sandbox->adapter->service->warden.sandboxes, &sandbox->link);
    sandbox_free(sandbox);
}

static void fail_for_good(struct berth_sandbox *sandbox, const char *why)
{
    berth_fail(&sandbox->failure, BERTH_REASON_UNSUPPORTED,
               "%s, and the launcher %s does not resume a sandbox", why, sandbox->adapter->name);
}

/* From the driver. */

void warden_launch(void *state UNUSED, struct launcher_sandbox *inner)
{
    struct berth_sandbox *sandbox = inner->data = sandbox_new(inner);
    struct berth_service *service = sandbox->adapter->service;
    list_append(&service->warden.sandboxes, &sandbox->link);
    if (inner->tenancy->resumes && !sandbox_can(sandbox, BERTH_RESUMES)) {
        fail_for_good(sandbox, "it ended with an earlier service");
        forget(sandbox);
    } else if (service->stage == HOSTING_OPEN) {
        begin(sandbox);
    }
}

void warden_destroy(void *state UNUSED, struct launcher_sandbox *inner)
{
    struct berth_sandbox *sandbox = inner->data;
    if (sandbox == NULL) {
        launcher_sandbox_ended(inner, NULL);
        return;
    }
    sandbox->unwanted = true;
    if (sandbox->phase == SANDBOX_HELD)
        forget(sandbox);
    else if (is_live(sandbox))
        end(sandbox);
}

/* From the program. */

static void on_ready(struct actor *self UNUSED, void *message)
{
    const struct sandbox_news *news = message;
    if (!is_live(news->sandbox))
        return;
    news->sandbox->phase = SANDBOX_READY;
    launcher_sandbox_ready(news->sandbox->inner, &news->addresses, NULL, NULL);
}

static void note_failure(struct berth_sandbox *sandbox, const char *why)
{
    if (sandbox->phase == SANDBOX_STARTING)
        berth_fail(&sandbox->failure, BERTH_REASON_LAUNCH_FAILED, "%s", why);
    else if (sandbox_can(sandbox, BERTH_RESUMES))
        berth_fail(&sandbox->failure, BERTH_REASON_SANDBOX_EXITED, "%s", why);
    else
        fail_for_good(sandbox, why);
}

static void on_failed(struct actor *self UNUSED, void *message)
{
    struct sandbox_news *news = message;
    if (!is_live(news->sandbox))
        return;
    note_failure(news->sandbox, buf_text(&news->text));
    end(news->sandbox);
}

static void on_printed(struct actor *self UNUSED, void *message)
{
    const struct sandbox_news *news = message;
    launcher_sandbox_log(news->sandbox->inner, news->text.data, news->text.length);
}

static void answer_closer(struct actor *self, struct warden *warden)
{
    if (warden->launched == 0 && warden->closer.actor.id != 0) {
        actor_reply(self, warden->closer, NULL);
        warden->closer = (struct reply_to){0};
    }
}

static void on_destroyed(struct actor *self, void *message)
{
    struct berth_sandbox *sandbox = ((struct sandbox_news *)message)->sandbox;
    struct warden *warden = &sandbox->adapter->service->warden;
    if (is_live(sandbox))
        note_failure(sandbox, "its launcher called berth_sandbox_destroyed before `destroy`");
    forget(sandbox);
    warden->launched--;
    answer_closer(self, warden);
}

static void on_catch_up(struct actor *self, void *message)
{
    struct berth_service *service = *(struct berth_service **)actor_state(self);
    struct reply_to to = ((struct message *)message)->reply_to;
    bool closing = service->stage == HOSTING_CLOSING;
    list_each(node, &service->warden.sandboxes) {
        struct berth_sandbox *sandbox = CONTAINER_OF(node, struct berth_sandbox, link);
        if (closing && is_live(sandbox))
            end(sandbox);
        else if (!closing && sandbox->phase == SANDBOX_HELD)
            begin(sandbox);
    }
    if (closing)
        service->warden.closer = to;
    else
        actor_reply(self, to, NULL);
    answer_closer(self, &service->warden);
}

/* A warden that does not exist yet has launched nothing, and will see the new stage. */
void warden_catch_up(struct berth_service *service)
{
    actor_system_call(service->system.inner, (struct actor_ref){service->warden.address},
                      message_new(&catch_up_type), INT32_MAX, NULL, NULL);
    pthread_mutex_lock(&service->warden.reporting); /* Waits out a report that is under way. */
    pthread_mutex_unlock(&service->warden.reporting);
}

static void start(struct actor *self, const void *service)
{
    *(const struct berth_service **)actor_state(self) = service;
}

void *warden_open(struct actor *driver, const struct launcher_env *env)
{
    static const struct actor_handler handlers[] = {
        {&sandbox_ready_type, on_ready},     {&sandbox_failed_type, on_failed},
        {&sandbox_printed_type, on_printed}, {&sandbox_destroyed_type, on_destroyed},
        {&catch_up_type, on_catch_up},       {0},
    };
    static const struct actor_kind kind = {"warden", sizeof(struct berth_service *),
                                           .handlers = handlers, .start = start};
    struct berth_service *service = env->context;
    const struct actor_options options = {.child = true, .args = service};
    service->warden.address = actor_spawn(driver, &kind, &options).id;
    return service;
}

/* Only those that were held are left. */
void warden_close(void *state)
{
    struct berth_service *service = state;
    list_each(node, &service->warden.sandboxes)
        sandbox_free(CONTAINER_OF(node, struct berth_sandbox, link));
}
