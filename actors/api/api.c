#include "actors/api/api.h"

#include <stdlib.h>

#include "actors/api/apply.h"
#include "actors/api/request.h"
#include "actors/api/tokens.h"
#include "actors/mint/mint.h"
#include "actors/reconciler/reconciler.h"
#include "actors/service/uplink.h"
#include "actors/store/store.h"
#include "runtime/io/socket.h"

enum {
    SETTLE_RETRY_MS = 100
};

static void settle(struct actor *self, struct actor_timer *timer);

/* A reconciler that is starting is worth waiting for, but one that is missing may stay so. */
static void refuse_long_held(struct api *api, const struct berth_error *cause)
{
    list_each(node, &api->requests) {
        struct api_request *request = CONTAINER_OF(node, struct api_request, node);
        if (request->held && uv_hrtime() - request->began_ns >= UPLINK_WAIT_MS * UINT64_C(1000000))
            request_refuse(request, BERTH_REASON_OVERLOADED, "%s", cause->message);
    }
}

static void on_settled(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err)
{
    struct api *api = actor_state(self);
    if (err != NULL) {
        actor_note(self, "not ready: %s", err->message);
        if (api->cut_off)
            refuse_long_held(api, err);
        actor_timer_start(self, &api->settle_timer, actor_now(self) + SETTLE_RETRY_MS, settle);
        return;
    }
    api->settled = true;
    actor_set_label(self, "serving");
    tokens_start(api);
    list_each(node, &api->requests) {
        struct api_request *request = CONTAINER_OF(node, struct api_request, node);
        if (request->held)
            request_admit(request);
    }
}

static void settle(struct actor *self, struct actor_timer *timer UNUSED)
{
    const struct api *api = actor_state(self);
    actor_ask(self, api->options->reconciler, message_new(&reconciler_settle_type),
              STORE_TIMEOUT_MS, on_settled, NULL);
}

static void on_uplink(struct actor *self, void *message)
{
    struct api *api = actor_state(self);
    api->cut_off = !((struct uplink_state *)message)->up;
    if (api->settled && !api->cut_off)
        tokens_start(api);
}

static void on_request(void *api, struct http_request *http)
{
    request_begin(api, http);
}

static void on_answered(void *api, const char *route, int status)
{
    metrics_count_request(&((struct api *)api)->metrics, route, status);
}

static struct http_server *serve(struct api *api, int fd, const struct tls *tls)
{
    if (fd < 0)
        return NULL;
    const struct http_server_options options = {
        .request = on_request,
        .answered = on_answered,
        .user = api,
        .tls = tls,
    };
    struct http_server *server = http_server_start(actor_loop(api->self), fd, &options);
    if (server == NULL) {
        actor_log(api->self, "cannot poll a listening socket");
        actor_system_quit(actor_system_of(api->self), EXIT_FAILURE);
    }
    return server;
}

static void api_start(struct actor *self, const void *args)
{
    const struct api_options *options = args;
    struct api *api = actor_state(self);
    api->self = self;
    api->options = options;
    api->most_waiting = http_usual_connections() / 2;
    AUTO(endpoint_free) struct endpoint bound = {0};
    if (options->tcp_fd >= 0 && socket_local_endpoint(options->tcp_fd, &bound, NULL) == 0)
        api->tcp_address = endpoint_format(&bound);
    api->unix_server = serve(api, options->unix_fd, NULL);
    api->tcp_server = serve(api, options->tcp_fd, options->tls);
    api->mint = mint_spawn(self, &(struct mint_options){options->store, options->jwks});
    actor_set_label(self, "starting");
    actor_send(self, options->uplink, uplink_watch(actor_self(self)));
    if (options->settled)
        on_settled(self, NULL, NULL, NULL);
    else
        settle(self, NULL);
}

static void api_stop(struct actor *self)
{
    struct api *api = actor_state(self);
    http_server_close(api->unix_server);
    http_server_close(api->tcp_server);
    list_each(node, &api->requests)
        request_free(CONTAINER_OF(node, struct api_request, node));
    metrics_free(&api->metrics);
    buf_free(&api->openapi);
    free(api->tcp_address);
}

static const struct actor_handler api_handlers[] = {
    {&store_event_type, tokens_on_event},
    {&uplink_state_type, on_uplink},
    {&admission_type, apply_on_admission},
    {&api_drain_type, drain_begin},
    {0},
};

static const struct actor_kind api_kind = {
    .name = "api",
    .state_size = sizeof(struct api),
    .handlers = api_handlers,
    .start = api_start,
    .stop = api_stop,
};

static void options_free(void *args)
{
    struct api_options *options = args;
    mem_free(&options->content_root);
    free(options);
}

struct actor_ref api_spawn(struct actor_system *system, const struct api_options *options)
{
    struct api_options *copy = mem_zalloc(sizeof *copy);
    *copy = *options;
    copy->content_root = mem_strdup(options->content_root);
    const struct actor_options spawn = {.name = "main", .args = copy, .free_args = options_free};
    return actor_system_spawn(system, &api_kind, &spawn);
}
