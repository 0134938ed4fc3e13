#include <inttypes.h>

#include "runtime/link/connection.h"
#include "runtime/link/numbered.h"

/* It stays until the peer answers, even if its asker has given up: the peer counts it too. */
struct open_ask {
    struct reply_to reply_to;
    const struct wire_type *answer;
};

static int transmit(struct connection *connection, struct outgoing record,
                    const struct wire_type *wire, const struct message *message,
                    struct berth_error *err)
{
    bool request = message->reply_to.actor.id != 0;
    if (request && connection->asks.entries.count >= LINK_ASK_LIMIT)
        return berth_fail(err, BERTH_REASON_OVERLOADED,
                          "the link has %d requests open; try again shortly", LINK_ASK_LIMIT);
    record.head.ask = request ? ++connection->ask_serial : 0;
    record.type = wire->type->name;
    record.fields = wire->fields;
    record.body = message;
    if (connection_queue(connection, &record, err) < 0)
        return -1;

    if (request) {
        struct open_ask *ask = mem_zalloc(sizeof *ask);
        *ask = (struct open_ask){message->reply_to, link_answer_to(wire, message)};
        map_put(&connection->asks, key_of(record.head.ask).text, ask);
    }
    return 0;
}

static void give_up(struct connection *connection, const struct message *message,
                    struct berth_error *err)
{
    berth_fail_context(err, "send a %s to %s", message->type->name, connection->peer);
    if (message->reply_to.actor.id != 0)
        actor_refuse_with(connection->self, message->reply_to, err);
    else
        actor_log(connection->self, "dropped: %s", err->message);
}

static void send_message(struct connection *connection, struct outgoing record,
                         const struct message *message)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct wire_type *wire = role_receives(&connection->role, message->type, &err);
    if (wire == NULL || transmit(connection, record, wire, message, &err) < 0)
        give_up(connection, message, &err);
}

void outbound_on_post(struct actor *self, void *message)
{
    const struct actor_post *post = message;
    const struct outgoing record = {{.verb = VERB_POST}, .kind = post->kind, .name = post->name};
    send_message(actor_state(self), record, post->message);
}

void outbound_on_forward(struct actor *self, void *message)
{
    struct connection *connection = actor_state(self);
    const struct actor_forward *forward = message;
    uint64_t actor = directory_their_number(&connection->directory, forward->alias);
    if (actor == 0) {
        actor_refuse(self, forward->head.reply_to, BERTH_REASON_GONE, "the actor is gone");
        return;
    }
    send_message(connection, (struct outgoing){.head = {VERB_SEND, .actor = actor}},
                 forward->message);
}

static const struct open_ask *find_ask(const struct connection *connection, uint64_t number,
                                       struct berth_error *err)
{
    const struct open_ask *ask = map_get(&connection->asks, key_of(number).text);
    if (ask == NULL)
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "an answer to ask %" PRIu64 ", which is not open",
                   number);
    return ask;
}

int outbound_on_answer(struct connection *connection, const struct incoming *record,
                       struct berth_error *err)
{
    const struct open_ask *ask = find_ask(connection, record->head.ask, err);
    void *reply = NULL;
    if (ask == NULL)
        return -1;
    if (ask->answer != NULL && (reply = link_decode(connection, ask->answer, record, err)) == NULL)
        return -1;
    actor_reply(connection->self, ask->reply_to, reply);
    free(map_remove(&connection->asks, key_of(record->head.ask).text));
    return 0;
}

int outbound_on_refuse(struct connection *connection, const struct incoming *record,
                       struct berth_error *err)
{
    const struct open_ask *ask = find_ask(connection, record->head.ask, err);
    AUTO(berth_error_clear) struct berth_error refusal = {0};
    if (ask == NULL)
        return -1;
    if (codec_decode(record->body, link_error_fields, &refusal, NULL, err) < 0)
        return berth_fail_context(err, "read a refusal");
    actor_refuse_with(connection->self, ask->reply_to, &refusal);
    free(map_remove(&connection->asks, key_of(record->head.ask).text));
    return 0;
}

void outbound_free(struct connection *connection)
{
    map_each(entry, &connection->asks) {
        AUTO(mem_free) struct open_ask *ask = entry->value;
        actor_refuse(connection->self, ask->reply_to, BERTH_REASON_GONE, "the link to %s is down",
                     connection->peer);
    }
    map_free(&connection->asks);
}
