#include "actors/connection/connection.h"

#include "actors/connection/secrets.h"
#include "actors/connection/source.h"
#include "actors/reconciler/plane.h"
#include "actors/reconciler/review.h"
#include "actors/store/status.h"
#include "proto/resource/connection.h"
#include "runtime/actor/queue.h"
#include "runtime/base/text.h"

enum {
    /* For this long after a costly read has gone stale, the next one keeps nobody waiting. */
    GRACE_MS = SECRET_READ_MS
};

struct connection_actor {
    const struct plane *plane;
    const struct object *object;
    struct berth_error flaw; /* Why it is not valid. */
    struct secret_source source;

    /* The latest read gave one of these two. */
    char *secret;
    struct berth_error failure;
    int64_t stale_ms; /* When that stops standing; 0 if it never stood. */

    struct actor_ask *reading;
    struct message_queue fetches;
    size_t fetches_in_read; /* The first so many came before it began. */
};

static void publish(struct actor *self)
{
    const struct connection_actor *actor = actor_state(self);
    const struct berth_error *flaw = &actor->flaw;
    AUTO(conditions_free) struct conditions conditions = {0};
    if (flaw->reason != NULL)
        conditions_set(&conditions, "Valid", false, flaw->reason, flaw->message, 0);
    else
        conditions_set(&conditions, "Valid", true, "Valid", "a runtime may bind it", 0);
    if (actor->failure.reason != NULL)
        conditions_set(&conditions, "SecretAvailable", false, actor->failure.reason,
                       actor->failure.message, 0);
    else if (actor->secret != NULL)
        conditions_set(&conditions, "SecretAvailable", true, "Read", "its secret was read", 0);
    actor_set_label(self, flaw->reason == NULL ? "Valid" : "Invalid");
    status_publish(self, actor->plane->store, actor->object, NULL, &conditions);
}

static void answer(struct actor *self, const struct message *fetch)
{
    struct connection_secret *reply = message_new(&connection_secret_type);
    reply->secret = mem_strdup(((struct connection_actor *)actor_state(self))->secret);
    actor_reply(self, fetch->reply_to, reply);
}

static void refuse(struct actor *self, const struct message *fetch)
{
    actor_refuse(self, fetch->reply_to, BERTH_REASON_GONE, "the Connection has changed");
}

static void dismiss(struct actor *self, size_t count,
                    void (*tell)(struct actor *self, const struct message *fetch))
{
    while (count-- > 0) {
        struct message *fetch =
            message_queue_take(&((struct connection_actor *)actor_state(self))->fetches);
        tell(self, fetch);
        message_free(fetch);
    }
}

static void begin_read(struct actor *self);

static void on_read(struct actor *self, void *context UNUSED, void *reply,
                    const struct berth_error *err)
{
    struct connection_actor *actor = actor_state(self);
    const struct secret_answer *read = reply;
    AUTO(berth_error_clear) struct berth_error earlier = actor->failure;
    bool was_available = actor->secret != NULL;
    actor->failure = (struct berth_error){0};
    actor->reading = NULL;
    mem_free(&actor->secret);

    int64_t fresh_ms = actor->source.origin == SECRET_COMMAND ? SOURCE_COMMAND_LEAST_MS : 0;
    if (err != NULL) {
        berth_fail_copy(&actor->failure, err);
    } else {
        actor->secret =
            secret_from_bytes(buf_text(&read->bytes), read->bytes.length, &actor->failure);
        fresh_ms = read->fresh_ms;
    }
    actor->stale_ms = fresh_ms > 0 ? actor_now(self) + fresh_ms : 0;
    if (was_available != (actor->secret != NULL) ||
        !text_equal(earlier.message, actor->failure.message))
        publish(self);

    dismiss(self, fresh_ms > 0 ? actor->fetches.count : actor->fetches_in_read, answer);
    if (actor->fetches.count > 0)
        begin_read(self);
}

static void begin_read(struct actor *self)
{
    struct connection_actor *actor = actor_state(self);
    if (actor->reading != NULL)
        return;
    struct secret_request *request = message_new(&secret_request_type);
    request->namespace = mem_strdup(actor->object->namespace);
    request->source = secret_source_copy(&actor->source);
    request->limit = EGRESS_SECRET_LIMIT;
    actor->fetches_in_read = actor->fetches.count;
    actor->reading = actor_ask(self, actor->plane->secrets, request, SECRET_READ_MS, on_read, NULL);
}

static void on_fetch(struct actor *self, void *message)
{
    struct connection_actor *actor = actor_state(self);
    int64_t now_ms = actor_now(self);
    if (!secret_source_equal(&((struct connection_fetch *)message)->source, &actor->source)) {
        refuse(self, message);
        return;
    }
    if (actor->stale_ms != 0 && now_ms < actor->stale_ms + GRACE_MS)
        answer(self, message);
    else
        message_queue_add(&actor->fetches, actor_keep(self));
    if (now_ms >= actor->stale_ms)
        begin_read(self);
}

static void forget_source(struct actor *self)
{
    struct connection_actor *actor = actor_state(self);
    actor_ask_cancel(mem_take(&actor->reading));
    dismiss(self, actor->fetches.count, refuse);
    secret_source_free(&actor->source);
    mem_free(&actor->secret);
    berth_error_clear(&actor->failure);
    actor->stale_ms = 0;
}

static void read_spec(struct actor *self)
{
    struct connection_actor *actor = actor_state(self);
    AUTO(connection_free) struct connection connection = {0};
    berth_error_clear(&actor->flaw);
    if (connection_decode(actor->object, &connection, &actor->flaw) < 0)
        connection_free(&connection);
    if (secret_source_equal(&connection.source, &actor->source))
        return;
    forget_source(self);
    actor->source = secret_source_copy(&connection.source);
    if (actor->source.origin != SECRET_NOWHERE)
        begin_read(self);
}

static void on_review(struct actor *self, void *message)
{
    struct connection_actor *actor = actor_state(self);
    struct review *review = message;
    AUTO(object_drop) const struct object *earlier = actor->object;
    actor->object = mem_take(&review->object);
    if (!object_same_spec(earlier, actor->object))
        read_spec(self);
    publish(self);
    actor_reply(self, review->head.reply_to, NULL);
}

static void start(struct actor *self, const void *args)
{
    ((struct connection_actor *)actor_state(self))->plane =
        ((const struct plane_links *)args)->plane;
}

static void stop(struct actor *self)
{
    struct connection_actor *actor = actor_state(self);
    forget_source(self);
    object_drop(&actor->object);
    berth_error_clear(&actor->flaw);
}

static const struct actor_handler handlers[] = {
    {&review_type, on_review},
    {&connection_fetch_type, on_fetch},
    {0},
};

const struct actor_kind connection_kind = {
    .name = CONNECTION_KIND,
    .state_size = sizeof(struct connection_actor),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};
