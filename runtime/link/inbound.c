#include "runtime/base/backoff.h"
#include "runtime/link/connection.h"

enum {
    RETRY_FIRST_MS = 1,
    RETRY_MOST_MS = 100
};

struct served {
    struct list_node node;
    uint64_t ask;
    const struct wire_type *answer;
};

static int queue_answer(struct connection *connection, const struct outgoing *record,
                        struct berth_error *err)
{
    size_t before = connection->outbox.bytes.length;
    if (connection_queue(connection, record, err) < 0)
        return -1;
    connection->unsent_answers++;
    connection->unsent_bytes += connection->outbox.bytes.length - before;
    return 0;
}

static void refuse(struct connection *connection, uint64_t ask, const struct berth_error *refusal)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct outgoing record = {
        {VERB_REFUSE, .ask = ask}, .fields = link_error_fields, .body = refusal};
    if (queue_answer(connection, &record, &err) < 0) {
        berth_fail_context(&err, "send a refusal");
        refuse(connection, ask, &err); /* This one is short. */
    }
}

static void answer(struct connection *connection, uint64_t ask, const struct wire_type *wire,
                   const struct message *reply)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct outgoing record = {
        {VERB_ANSWER, .ask = ask}, .fields = wire != NULL ? wire->fields : NULL, .body = reply};
    if ((reply != NULL ? reply->type : NULL) != (wire != NULL ? wire->type : NULL))
        berth_fail(&err, BERTH_REASON_INTERNAL, "it is not what the request's wire type names");
    else if (queue_answer(connection, &record, &err) == 0)
        return;
    berth_fail_context(&err, "send the answer, %s", reply != NULL ? reply->type->name : "an ack");
    refuse(connection, ask, &err);
}

static void on_answered(struct actor *self, void *context, void *reply,
                        const struct berth_error *err)
{
    struct connection *connection = actor_state(self);
    AUTO(mem_free) struct served *served = context;
    list_remove(&connection->served, &served->node);
    if (err != NULL)
        refuse(connection, served->ask, err);
    else
        answer(connection, served->ask, served->answer, reply);
}

/* Answers enter a full link, so a peer that asks and never reads must be stopped here. */
static int check_open_asks(const struct connection *connection, struct berth_error *err)
{
    if (connection->served.count + connection->unsent_answers < LINK_ASK_LIMIT)
        return 0;
    return berth_fail(err, BERTH_REASON_OVERLOADED,
                      "the peer's open requests are past the limit of %d", LINK_ASK_LIMIT);
}

static void serve(struct connection *connection, uint64_t ask, struct actor_ref to,
                  const struct wire_type *wire, struct message *request)
{
    if (connection->unsent_bytes >= connection->terms->queue_limit) {
        refuse(connection, ask,
               &(struct berth_error){BERTH_REASON_OVERLOADED,
                                     "the link is full of answers; try again shortly"});
        message_free(request);
        return;
    }
    struct served *served = mem_zalloc(sizeof *served);
    served->ask = ask;
    served->answer = link_answer_to(wire, request);
    list_append(&connection->served, &served->node);
    actor_ask(connection->self, to, request, LINK_ANSWER_MS, on_answered, served);
}

static void on_retry(struct actor *self, struct actor_timer *timer)
{
    struct connection *connection = actor_state(self);
    struct held *held = &connection->held;
    int64_t now_ms = actor_now(self);
    connection->quiet_beats = 0; /* It is we who are not listening. */
    if (actor_offer(self, held->to, held->message)) {
        held->message = NULL;
        connection_proceed(connection);
    } else if (now_ms - held->since_ms < connection->terms->patience_ms) {
        actor_timer_start(self, timer,
                          now_ms + backoff_ms(++held->tries, RETRY_FIRST_MS, RETRY_MOST_MS),
                          on_retry);
    } else {
        AUTO(berth_error_clear) struct berth_error err = {0};
        berth_fail(&err, BERTH_REASON_OVERLOADED, "the mailbox that a %s is for stays full",
                   held->message->type->name);
        connection_fail(connection, &err);
    }
}

/* Its sender was told that it was sent, so a full mailbox is no reason to drop it. */
static void deliver(struct connection *connection, struct actor_ref to, struct message *message)
{
    struct actor *self = connection->self;
    if (actor_offer(self, to, message))
        return;
    struct held *held = &connection->held;
    *held = (struct held){message, to, .since_ms = actor_now(self)};
    actor_timer_start(self, &held->retry, held->since_ms + RETRY_FIRST_MS, on_retry);
}

/* Returns the message of a record that the role may send, or NULL. */
static struct message *accept_message(struct connection *connection, const struct incoming *record,
                                      const struct wire_type **wire, struct berth_error *err)
{
    *wire = role_sends(&connection->role, record->type, err);
    if (*wire == NULL || (record->head.ask != 0 && check_open_asks(connection, err) < 0))
        return NULL;
    return link_decode(connection, *wire, record, err);
}

static void dispatch(struct connection *connection, uint64_t ask, struct actor_ref to,
                     const struct wire_type *wire, struct message *message)
{
    if (ask != 0)
        serve(connection, ask, to, wire, message);
    else
        deliver(connection, to, message);
}

int inbound_on_send(struct connection *connection, const struct incoming *record,
                    struct berth_error *err)
{
    const struct wire_type *wire;
    struct actor_ref to;
    struct message *message = accept_message(connection, record, &wire, err);
    if (message == NULL ||
        directory_our_actor(&connection->directory, record->head.actor, &to, err) < 0) {
        message_free(message);
        return -1;
    }
    dispatch(connection, record->head.ask, to, wire, message);
    return 0;
}

int inbound_on_post(struct connection *connection, const struct incoming *record,
                    struct berth_error *err)
{
    AUTO(mem_free) char *kind = mem_strndup(record->kind->ptr, record->kind->size);
    AUTO(mem_free) char *name = mem_strndup(record->name->ptr, record->name->size);
    if (role_finds(&connection->role, kind, name, err) < 0)
        return -1;
    const struct wire_type *wire;
    struct message *message = accept_message(connection, record, &wire, err);
    if (message == NULL)
        return -1;

    struct actor_ref to = actor_find(actor_system_of(connection->self), kind, name);
    if (to.id != 0) {
        dispatch(connection, record->head.ask, to, wire, message);
        return 0;
    }
    message_free(message);
    if (record->head.ask != 0)
        refuse(connection, record->head.ask,
               &(struct berth_error){BERTH_REASON_NO_SUCH_ACTOR,
                                     "the peer has no actor of that name"});
    return 0;
}

void inbound_free(struct connection *connection)
{
    list_each(node, &connection->served)
        free(CONTAINER_OF(node, struct served, node));
    message_free(connection->held.message);
}
