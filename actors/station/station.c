#include "actors/station/station.h"

#include <fcntl.h>
#include <stdlib.h>

#include "actors/station/handover.h"
#include "actors/station/outlet.h"
#include "actors/station/protocol.h"
#include "actors/station/watchlist.h"
#include "runtime/base/backoff.h"
#include "runtime/base/fd.h"

enum {
    RETRY_FIRST_MS = 2,
    RETRY_MOST_MS = 1000,
    LOGGED_FAILURE = 20, /* The first ones are usual, while the sandbox is being made. */
};

struct station_args {
    struct egress_settings settings;
    struct proxy_identity identity;
    int listen_fd; /* -1 if it serves every claim. */
};

struct station {
    const struct station_args *args;
    const struct outlet *outlet;
    struct map posts; /* A watchlist, by egress actor. */
};

/* One claim that it serves. */
struct post {
    struct actor *station;
    struct actor_ref proxy;
    char *channel;
    struct handover *handover;
    struct actor_timer pause;
    unsigned failures;
};

/* A proxy lives on another thread, and may outlast its post. */
struct post_args {
    struct proxy_args args;
    const struct outlet *outlet;
};

/* A proxy's listening socket. */

static void fetch_socket(struct actor *self, struct actor_timer *timer);

static void on_socket(void *user, int fd, const struct berth_error *err)
{
    struct post *post = user;
    post->handover = NULL;
    if (fd >= 0) {
        struct proxy_listen *listen = message_new(&proxy_listen_type);
        listen->fd = fd;
        actor_send(post->station, post->proxy, listen);
        return;
    }
    if (++post->failures == LOGGED_FAILURE)
        actor_log(post->station, "a sandbox has no proxy yet: %s", err->message);
    int64_t delay_ms = backoff_ms(post->failures, RETRY_FIRST_MS, RETRY_MOST_MS);
    actor_timer_start(post->station, &post->pause, actor_now(post->station) + delay_ms,
                      fetch_socket);
}

static void fetch_socket(struct actor *self, struct actor_timer *timer)
{
    const struct station_args *args = ((struct station *)actor_state(self))->args;
    struct post *post = CONTAINER_OF(timer, struct post, pause);
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (args->listen_fd >= 0) {
        int fd = fcntl(args->listen_fd, F_DUPFD_CLOEXEC, 0);
        if (fd < 0)
            berth_fail_errno(&err, BERTH_REASON_INTERNAL, "cannot copy the socket");
        on_socket(post, fd, &err);
        return;
    }
    post->handover = handover_start(actor_loop(self), post->channel, on_socket, post, &err);
    if (post->handover == NULL)
        on_socket(post, -1, &err);
}

/* Posts. */

static void post_args_free(void *args)
{
    outlet_drop(&((struct post_args *)args)->outlet);
    free(args);
}

static void post_close(struct post *post)
{
    actor_system_stop(actor_system_of(post->station), post->proxy);
    handover_cancel(post->handover);
    actor_timer_stop(&post->pause);
    free(post->channel);
}

static int update_outlet(struct station *station, const struct egress_settings *told,
                         struct berth_error *err)
{
    AUTO(egress_settings_free) struct egress_settings settings = {0};
    egress_settings_add(&settings, &station->args->settings);
    egress_settings_add(&settings, told);
    if (station->outlet != NULL && egress_settings_equal(&station->outlet->given, &settings))
        return 0;
    outlet_drop(&station->outlet);
    station->outlet = outlet_new(&settings, err);
    return station->outlet != NULL ? 0 : -1;
}

static struct post *post_open(struct actor *self, const struct station_serve *serve,
                              struct berth_error *err)
{
    struct station *station = actor_state(self);
    bool own = station->args->listen_fd >= 0;
    const struct proxy_identity *identity = own ? &station->args->identity : &serve->identity;
    if (identity->certificate == NULL || identity->key == NULL ||
        (!own && serve->channel == NULL)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "a proxy needs a CA, and a socket to listen on");
        return NULL;
    }
    if (update_outlet(station, &serve->settings, err) < 0)
        return NULL;

    struct post_args *args = mem_zalloc(sizeof *args);
    args->outlet = outlet_hold(station->outlet);
    args->args = (struct proxy_args){&args->outlet->settings, serve->egress};
    struct actor_options options = {serve->claim, ACTOR_SPREAD, .args = args,
                                    .free_args = post_args_free};
    struct post *post = mem_zalloc(sizeof *post);
    *post = (struct post){self, actor_spawn(self, &proxy_kind, &options),
                          .channel = mem_strdup(serve->channel)};
    watchlist_add(self, &station->posts, serve->egress, post);

    struct proxy_certify *certify = message_new(&proxy_certify_type);
    certify->identity = proxy_identity_copy(identity);
    actor_send(self, post->proxy, certify);
    actor_timer_start(self, &post->pause, actor_now(self), fetch_socket); /* After the bindings. */
    return post;
}

static void on_serve(struct actor *self, void *message)
{
    const struct station *station = actor_state(self);
    const struct station_serve *serve = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct post *post = watchlist_get(&station->posts, serve->egress);
    if (post == NULL && (post = post_open(self, serve, &err)) == NULL) {
        actor_refuse_with(self, serve->head.reply_to, &err);
        return;
    }

    struct proxy_bind *bind = message_new(&proxy_bind_type);
    for (size_t i = 0; i < serve->connections.count && err.reason == NULL; i++)
        connection_bind(&serve->connections.items[i], &bind->bindings, &err);
    if (err.reason == NULL && egress_bindings_check(&bind->bindings, &err) == 0) {
        bind->head.reply_to = serve->head.reply_to;
    } else {
        egress_bindings_free(&bind->bindings); /* What it had may be wider than what is meant. */
        actor_refuse_with(self, serve->head.reply_to, &err);
    }
    actor_send(self, post->proxy, bind);
}

static void on_flush(struct actor *self, void *message)
{
    actor_reply(self, ((struct message *)message)->reply_to, NULL);
}

static void on_down(struct actor *self, void *message)
{
    struct station *station = actor_state(self);
    struct actor_ref gone = ((struct actor_down *)message)->actor;
    AUTO(mem_free) struct post *post = watchlist_remove(&station->posts, gone);
    if (post != NULL)
        post_close(post);
}

static void start(struct actor *self, const void *args)
{
    ((struct station *)actor_state(self))->args = args;
}

static void stop(struct actor *self)
{
    struct station *station = actor_state(self);
    map_each(entry, &station->posts)
        post_close(entry->value);
    watchlist_free(&station->posts);
    outlet_drop(&station->outlet);
}

static void args_free(void *args)
{
    struct station_args *own = args;
    egress_settings_free(&own->settings);
    proxy_identity_free(&own->identity);
    fd_close(&own->listen_fd);
    free(own);
}

static const struct actor_handler handlers[] = {
    {&station_serve_type, on_serve},
    {&station_flush_type, on_flush},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind station_kind = {
    .name = STATION_KIND,
    .state_size = sizeof(struct station),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref station_spawn(struct actor_system *system, const struct station_options *options)
{
    struct station_args *args = mem_zalloc(sizeof *args);
    egress_settings_add(&args->settings, &options->settings);
    args->identity = proxy_identity_copy(&options->identity);
    args->listen_fd = options->identity.key != NULL ? options->listen_fd : -1;
    return actor_system_spawn(
        system, &station_kind,
        &(struct actor_options){STATION_NAME, .args = args, .free_args = args_free});
}
