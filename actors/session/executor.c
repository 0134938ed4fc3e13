#include "actors/session/executor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "actors/session/gate.h"
#include "actors/session/lines.h"
#include "runtime/actor/system.h"
#include "runtime/io/hangup.h"

enum {
    CALL_LIMIT = 2048, /* Over all conversations. */
    /* A cancellation comes down the same pipe as the calls, so it is read well past those that run.
     * Only a script gets this far ahead, and is then made to wait. */
    STDIO_WINDOW = 1024,
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct executor {
    struct service service;
    struct mcp_server server;
    struct conversations conversations;
    struct mcp_lines *lines;
    struct gate *gate;
    uv_signal_t *signals[COUNT(stop_signals)];
    struct actor_timer closing;
};

static void on_finished(struct conversations *all)
{
    actor_system_quit(actor_system_of(all->self), all->failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void close_doors(UNUSED struct actor *self, struct actor_timer *timer)
{
    struct executor *executor = CONTAINER_OF(timer, struct executor, closing);
    mcp_lines_close(mem_take(&executor->lines));
    gate_close(mem_take(&executor->gate));
    conversations_close(&executor->conversations);
}

static void close_soon(struct actor *self)
{
    struct executor *executor = actor_state(self);
    actor_set_label(self, "closing");
    actor_timer_start(self, &executor->closing, 0, close_doors);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void unwatch_signals(struct executor *executor)
{
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        if (executor->signals[i] != NULL)
            uv_close(mem_take(&executor->signals[i]), free_handle);
    }
}

static void on_signal(uv_signal_t *handle, UNUSED int number)
{
    unwatch_signals(actor_state(handle->data));
    close_soon(handle->data);
}

static void watch_signals(struct actor *self, struct executor *executor)
{
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        if (stop_signals[i] == SIGHUP && hangup_is_ignored())
            continue;
        uv_signal_t *handle = mem_zalloc(sizeof *handle);
        uv_signal_init(actor_loop(self), handle);
        handle->data = self;
        uv_signal_start(handle, on_signal, stop_signals[i]);
        executor->signals[i] = handle;
    }
}

static void give_up(struct actor *self, const struct berth_error *err)
{
    struct executor *executor = actor_state(self);
    executor->conversations.settings->note(err->message);
    executor->conversations.failed = true;
    close_soon(self);
}

/* A client that stops reading has left, which is no failure. */
static void on_lines_ended(void *self, int cause)
{
    if (cause == 0 || cause == EPIPE || cause == ECONNRESET) {
        close_soon(self);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    errno = cause;
    berth_fail_errno(&err, BERTH_REASON_GONE, "cannot write to standard output");
    give_up(self, &err);
}

static int open_door(struct actor *self, const struct executor_options *options,
                     struct berth_error *err)
{
    struct executor *executor = actor_state(self);
    if (options->http != NULL) {
        executor->gate = gate_open(options->http, &executor->service, &executor->server,
                                   &executor->conversations);
        if (executor->gate == NULL)
            return berth_fail(err, BERTH_REASON_INTERNAL, "cannot poll the listening socket");
        return options->http->announce(options->http, err);
    }

    struct stream *input, *output;
    if (options->open_stdio(actor_loop(self), &input, &output, err) < 0)
        return -1;
    struct conversation *conversation = conversation_hold(&executor->conversations, NULL, NULL);
    struct mcp_session *session = mcp_session_open(&executor->server, conversation);
    executor->lines = mcp_lines_start(input, output, session, STDIO_WINDOW, on_lines_ended, self);
    return 0;
}

static void start(struct actor *self, const void *args)
{
    const struct executor_options *options = args;
    const struct executor_http *http = options->http;
    struct executor *executor = actor_state(self);
    executor->server = (struct mcp_server){&conversation_backend, .call_limit = CALL_LIMIT};
    executor->conversations = (struct conversations){
        .self = self,
        .settings = &options->settings,
        .session = options->session,
        /* The user's own session must not pass to another user by expiring. */
        .idle_ms = http != NULL && options->session == NULL ? http->conversation_idle_ms : 0,
        /* A cancelled call leaves the window a moment before it leaves the count. */
        .call_limit = http != NULL ? CONVERSATION_RUNNING_LIMIT : CALL_LIMIT,
        .finished = on_finished,
    };
    service_open(&executor->service, self, &options->settings.service);
    watch_signals(self, executor);

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (open_door(self, options, &err) < 0)
        give_up(self, &err);
}

static void stop(struct actor *self)
{
    struct executor *executor = actor_state(self);
    unwatch_signals(executor);
    service_close(&executor->service);
}

const struct actor_kind executor_kind = {
    .name = "executor",
    .state_size = sizeof(struct executor),
    .handlers =
        (const struct actor_handler[]){
            {&session_progress_type, conversations_on_progress},
            SERVICE_HANDLER,
            {0},
        },
    .start = start,
    .stop = stop,
};
