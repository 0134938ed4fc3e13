#include "actors/egress/courier.h"

#include <stdlib.h>

#include "actors/agent/request.h"
#include "actors/connection/secrets.h"
#include "actors/egress/egress.h"
#include "actors/egress/upload.h"
#include "proto/browser/state.h"
#include "proto/reasons.h"
#include "runtime/actor/queue.h"
#include "runtime/base/backoff.h"

enum {
    UPLOAD_MS = 30 * 1000,
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 60 * 1000,
};

struct courier_args {
    struct actor_ref secrets, egress;
    char *namespace;
    struct strlist paths; /* Those that the sandbox was told of. */
};

struct courier {
    const struct courier_args *args;
    struct parcels parcels;
    char *channel;
    struct strlist delivered; /* Paths. */
    struct message_queue confirms;

    const struct parcel *current; /* It is being read, or else uploaded. */
    struct actor_ask *reading;
    struct upload *upload;
    struct actor_timer timer; /* The upload's deadline, or the next try. */
    unsigned failures;
};

static void advance(struct actor *self);

static void abandon(struct courier *courier)
{
    actor_ask_cancel(mem_take(&courier->reading));
    upload_close(mem_take(&courier->upload));
    actor_timer_stop(&courier->timer);
    courier->current = NULL;
}

static void refuse_confirms(struct actor *self, const struct berth_error *err)
{
    struct courier *courier = actor_state(self);
    for (struct message *confirm; (confirm = message_queue_take(&courier->confirms)) != NULL;) {
        actor_refuse_with(self, confirm->reply_to, err);
        message_free(confirm);
    }
}

static void on_retry(struct actor *self, struct actor_timer *timer UNUSED)
{
    advance(self);
}

static void fail(struct actor *self, const struct berth_error *cause)
{
    struct courier *courier = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_CLAIM_FAILED, "%s: the browserSession of the Connection %s: %s",
               cause->reason, courier->current->connection, cause->message);
    if (courier->failures++ == 0)
        actor_log(self, "%s", err.message);
    actor_set_label(self, "failing");
    abandon(courier);
    refuse_confirms(self, &err);
    int64_t pause_ms = backoff_ms(courier->failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    actor_timer_start(self, &courier->timer, actor_now(self) + pause_ms, on_retry);
}

static void on_uploaded(void *user, const struct berth_error *err)
{
    struct actor *self = user;
    struct courier *courier = actor_state(self);
    if (err != NULL) {
        fail(self, err);
        return;
    }
    strlist_add(&courier->delivered, courier->current->path);
    courier->failures = 0;
    abandon(courier);
    advance(self);
}

static void on_late(struct actor *self, struct actor_timer *timer UNUSED)
{
    fail(self, &(struct berth_error){BERTH_REASON_TIMEOUT, "the sandbox did not take it"});
}

/* A bad one goes no further, so that mending its source is enough. */
static void on_read(struct actor *self, void *context UNUSED, void *reply,
                    const struct berth_error *cause)
{
    struct courier *courier = actor_state(self);
    const struct secret_answer *read = reply;
    courier->reading = NULL;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop)
    json_t *state = cause == NULL
                        ? storage_state_parse(buf_text(&read->bytes), read->bytes.length, &err)
                        : NULL;
    if (state != NULL)
        courier->upload = upload_start(actor_loop(self), courier->channel, courier->current->path,
                                       &read->bytes, on_uploaded, self, &err);
    if (courier->upload != NULL)
        actor_timer_start(self, &courier->timer, actor_now(self) + UPLOAD_MS, on_late);
    else
        fail(self, cause != NULL ? cause : &err);
}

static const struct parcel *next_parcel(const struct courier *courier)
{
    for (size_t i = 0; courier->channel != NULL && i < courier->parcels.count; i++) {
        const char *path = courier->parcels.items[i].path;
        if (strlist_has(&courier->args->paths, path) && !strlist_has(&courier->delivered, path))
            return &courier->parcels.items[i];
    }
    return NULL;
}

static void advance(struct actor *self)
{
    struct courier *courier = actor_state(self);
    if (courier->current != NULL)
        return;
    actor_timer_stop(&courier->timer);
    courier->current = next_parcel(courier);
    actor_set_label(self, courier->current != NULL ? "delivering" : "idle");
    if (courier->current == NULL) {
        while (courier->confirms.count > 0)
            actor_send(self, courier->args->egress, message_queue_take(&courier->confirms));
        return;
    }
    struct secret_request *request = message_new(&secret_request_type);
    request->namespace = mem_strdup(courier->args->namespace);
    request->source = secret_source_copy(&courier->current->source);
    request->limit = STORAGE_STATE_LIMIT;
    courier->reading =
        actor_ask(self, courier->args->secrets, request, SECRET_READ_MS, on_read, NULL);
}

static void on_confirm(struct actor *self, void *message UNUSED)
{
    struct courier *courier = actor_state(self);
    /* A retry that is under way may have read the source before it was mended. */
    if (courier->failures > 0 && courier->reading != NULL && courier->confirms.count == 0)
        abandon(courier);
    message_queue_add(&courier->confirms, actor_keep(self));
    advance(self);
}

static void on_update(struct actor *self, void *message)
{
    struct courier *courier = actor_state(self);
    struct courier_update *update = message;
    abandon(courier);
    parcels_free(&courier->parcels);
    courier->parcels = update->parcels;
    update->parcels = (struct parcels){0};
    advance(self);
}

static void on_route(struct actor *self, void *message)
{
    struct courier *courier = actor_state(self);
    abandon(courier);
    mem_set(&courier->channel, ((struct courier_route *)message)->channel);
    strlist_free(&courier->delivered);
    if (courier->channel == NULL)
        refuse_confirms(self, &(struct berth_error){REASON_ASK_AGAIN, "the sandbox is not ready"});
    advance(self);
}

static void start(struct actor *self, const void *args)
{
    ((struct courier *)actor_state(self))->args = args;
}

static void stop(struct actor *self)
{
    struct courier *courier = actor_state(self);
    abandon(courier);
    refuse_confirms(self, &(struct berth_error){REASON_ASK_AGAIN, "the sandbox has stopped"});
    parcels_free(&courier->parcels);
    strlist_free(&courier->delivered);
    free(courier->channel);
}

static void args_free(void *given)
{
    struct courier_args *args = given;
    free(args->namespace);
    strlist_free(&args->paths);
    free(args);
}

static const struct actor_handler handlers[] = {
    {&egress_confirm_type, on_confirm},
    {&courier_update_type, on_update},
    {&courier_route_type, on_route},
    {0},
};

static const struct actor_kind courier_kind = {
    .name = "courier",
    .state_size = sizeof(struct courier),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref courier_spawn(struct actor *parent, struct actor_ref secrets,
                               struct actor_ref egress, const char *namespace,
                               const struct parcels *parcels)
{
    struct courier_args *args = mem_zalloc(sizeof *args);
    *args = (struct courier_args){secrets, egress, .namespace = mem_strdup(namespace)};
    for (size_t i = 0; i < parcels->count; i++)
        strlist_add(&args->paths, parcels->items[i].path);
    return actor_spawn(
        parent, &courier_kind,
        &(struct actor_options){.child = true, .args = args, .free_args = args_free});
}
