/* A connection's life, and the flow of its records. All that is bound for the peer comes through
 * this actor's one mailbox, which is what keeps its order. */
#include "runtime/link/connection.h"

enum {
    BEATS_PER_PATIENCE = 4
};

struct connection_args {
    const struct link_terms *terms;
    nng_stream *stream; /* Until it starts. */
    struct list *strangers;
};

static const struct message_type flush_type = {"flush", sizeof(struct message), .urgent = true};

void connection_leave_strangers(struct connection *connection)
{
    if (connection->strangers != NULL)
        list_remove(mem_take(&connection->strangers), &connection->place);
}

bool connection_dismiss_stranger(struct list *strangers)
{
    if (strangers->first == NULL)
        return false;
    struct connection *oldest = CONTAINER_OF(strangers->first, struct connection, place);
    connection_leave_strangers(oldest);
    actor_system_stop(actor_system_of(oldest->self), actor_self(oldest->self));
    return true;
}

static void end(struct connection *connection, const char *how, const struct berth_error *cause)
{
    const char *why = cause->message;
    if (connection->greeted)
        actor_log(connection->self, "the link to %s (%s) %s: %.500s", connection->peer,
                  connection->role.name, how, why);
    else
        actor_log(connection->self, "the link to %s %s before it was up: %.500s", connection->peer,
                  how, why);
    if (connection->terms->admit == NULL) {
        struct link_ended *ended = message_new(&link_ended_type);
        ended->was_up = connection->greeted;
        berth_fail_copy(&ended->cause, cause);
        actor_send(connection->self, connection->terms->owner, ended);
    }
    pipe_close(mem_take(&connection->pipe));
    actor_timer_stop(&connection->watch);
    actor_timer_stop(&connection->held.retry);
    actor_exit(connection->self);
}

void connection_fail(struct connection *connection, const struct berth_error *cause)
{
    const struct outgoing bye = {{.verb = VERB_BYE}, .fields = link_error_fields, .body = cause};
    connection_queue(connection, &bye, NULL);
    pipe_close_after(mem_take(&connection->pipe), &connection->outbox.bytes);
    end(connection, "was closed", cause);
}

static void flush(struct connection *connection)
{
    if (!pipe_write(connection->pipe, &connection->outbox.bytes))
        return;
    outbox_free(&connection->outbox);
    connection->flush_due = false;
    connection->unsent_answers = connection->unsent_bytes = 0;
    actor_set_full(connection->self, false);
}

int connection_queue(struct connection *connection, const struct outgoing *record,
                     struct berth_error *err)
{
    struct actor *self = connection->self;
    if (outbox_add(&connection->outbox, record, connection->peer_size_limit,
                   &connection->directory.translator, err) < 0)
        return -1;
    if (connection->outbox.bytes.length >= connection->terms->queue_limit)
        actor_set_full(self, true);
    /* The flush goes behind what is in the mailbox, so all of that joins the batch. */
    if (!connection->flush_due)
        actor_send(self, actor_self(self), message_new(&flush_type));
    connection->flush_due = true;
    return 0;
}

static void on_flush(struct actor *self, void *message UNUSED)
{
    flush(actor_state(self));
}

static void on_close(struct actor *self, void *message)
{
    connection_fail(actor_state(self), &((struct link_hang_up *)message)->cause);
}

static void on_our_actor_down(struct actor *self, void *message)
{
    struct connection *connection = actor_state(self);
    struct actor_ref actor = ((const struct actor_down *)message)->actor;
    bool restarting = actor_exists(self, actor);
    const struct outgoing record = {
        .head = {restarting ? VERB_RESTARTED : VERB_GONE,
                 .actor = directory_ours_down(&connection->directory, actor, restarting)}};
    connection_queue(connection, &record, NULL);
}

static int on_their_actor_down(struct connection *connection, const struct incoming *record,
                               struct berth_error *err UNUSED)
{
    directory_theirs_down(&connection->directory, record->head.actor,
                          record->head.verb == VERB_RESTARTED);
    return 0;
}

static int on_bye(struct connection *connection, const struct incoming *record,
                  struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    if (codec_decode(record->body, link_error_fields, &cause, NULL, err) < 0)
        return berth_fail_context(err, "read a goodbye");
    end(connection, "was closed by the peer", &cause);
    return 0;
}

/* By whether the peer has greeted us. */
static record_fn *const record_handlers[2][VERB_COUNT] = {
    [false][VERB_HELLO] = greeting_on_hello,
    [false][VERB_BYE] = on_bye,
    [true][VERB_BYE] = on_bye,
    [true][VERB_SEND] = inbound_on_send,
    [true][VERB_POST] = inbound_on_post,
    [true][VERB_ANSWER] = outbound_on_answer,
    [true][VERB_REFUSE] = outbound_on_refuse,
    [true][VERB_GONE] = on_their_actor_down,
    [true][VERB_RESTARTED] = on_their_actor_down,
};

/* Returns as inbox_next does. */
static int handle_next(struct connection *connection, struct berth_error *err)
{
    bool stranger = !connection->greeted && connection->terms->admit != NULL;
    size_t limit = stranger ? LINK_GREETING_LIMIT : connection->terms->size_limit;
    struct incoming record;
    int found = inbox_next(&connection->inbox, limit, &record, err);
    if (found <= 0)
        return found;

    record_fn *handle = record_handlers[connection->greeted][record.head.verb];
    if (handle == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a greeting must come first, and once");
    return handle(connection, &record, err) < 0 ? -1 : 1;
}

void connection_proceed(struct connection *connection)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    int result = 1;
    while (result > 0 && connection->pipe != NULL && connection->held.message == NULL)
        result = handle_next(connection, &err);
    if (result < 0)
        connection_fail(connection, &err);
    else if (result == 0)
        pipe_read(connection->pipe);
}

static void on_read(void *user, const char *bytes, size_t length)
{
    struct connection *connection = user;
    if (connection->greeted) /* So that a trickle buys no time to greet. */
        connection->quiet_beats = 0;
    inbox_add(&connection->inbox, bytes, length);
    connection_proceed(connection);
}

static void on_written(void *connection)
{
    flush(connection);
}

static void on_failed(void *connection, const char *problem)
{
    end(connection, "was lost", &(struct berth_error){BERTH_REASON_GONE, (char *)problem});
}

/* The kernel reports the end of a process on this machine, so an ipc link sleeps once it is up. */
static void on_watch(struct actor *self, struct actor_timer *timer)
{
    struct connection *connection = actor_state(self);
    const struct link_terms *terms = connection->terms;
    if (connection->greeted && !terms->heartbeats)
        return;
    if (connection->quiet_beats++ >= BEATS_PER_PATIENCE) {
        char *problem = connection->greeted ? "the peer has gone silent" : "no greeting in time";
        connection_fail(connection, &(struct berth_error){BERTH_REASON_TIMEOUT, problem});
        return;
    }
    if (connection->greeted && connection->outbox.bytes.length == 0) {
        outbox_add_empty(&connection->outbox);
        flush(connection);
    }
    actor_timer_start(self, timer, actor_now(self) + terms->patience_ms / BEATS_PER_PATIENCE,
                      on_watch);
}

static void start(struct actor *self, const void *given)
{
    static const struct pipe_events events = {on_read, on_written, on_failed};
    struct connection_args *args = (struct connection_args *)given;
    struct connection *connection = actor_state(self);
    connection->self = self;
    connection->terms = args->terms;
    connection->strangers = args->strangers;
    list_append(connection->strangers, &connection->place);
    connection->pipe = pipe_open(actor_loop(self), mem_take(&args->stream), &events, connection);
    connection->peer = pipe_peer(connection->pipe);
    connection->peer_size_limit = LINK_GREETING_LIMIT;
    directory_init(&connection->directory, self, args->terms->stand_in_limit);
    actor_set_label(self, "greeting");
    on_watch(self, &connection->watch);

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (args->terms->admit == NULL && greeting_send(connection, &err) < 0)
        connection_fail(connection, &err);
    else
        pipe_read(connection->pipe);
}

static void stop(struct actor *self)
{
    struct connection *connection = actor_state(self);
    connection_leave_strangers(connection);
    pipe_close(connection->pipe);
    outbound_free(connection);
    inbound_free(connection);
    directory_free(&connection->directory);
    outbox_free(&connection->outbox);
    inbox_free(&connection->inbox);
    link_role_free(&connection->role);
    free(connection->peer);
}

static const struct actor_handler handlers[] = {
    {&actor_forward_type, outbound_on_forward},
    {&actor_post_type, outbound_on_post},
    {&link_hang_up_type, on_close},
    {&flush_type, on_flush},
    {&actor_down_type, on_our_actor_down},
    {0},
};

static const struct actor_kind connection_kind = {
    .name = LINK_KIND,
    .state_size = sizeof(struct connection),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

static void free_args(void *args)
{
    nng_stream_free(((struct connection_args *)args)->stream);
    free(args);
}

struct actor_ref connection_spawn(struct actor *parent, const struct link_terms *terms,
                                  nng_stream *stream, struct list *strangers)
{
    struct connection_args *args = mem_zalloc(sizeof *args);
    *args = (struct connection_args){terms, stream, strangers};
    return actor_spawn(
        parent, &connection_kind,
        &(struct actor_options){.child = true, .args = args, .free_args = free_args});
}
