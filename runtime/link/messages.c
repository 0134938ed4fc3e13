/* The link's own messages. */
#include "runtime/link/connection.h"

static void up_clear(struct message *message)
{
    free(((struct link_up *)message)->role);
}

static void ended_clear(struct message *message)
{
    berth_error_clear(&((struct link_ended *)message)->cause);
}

static void close_clear(struct message *message)
{
    berth_error_clear(&((struct link_hang_up *)message)->cause);
}

const struct message_type link_up_type = {"link.up", sizeof(struct link_up), .clear = up_clear,
                                          .urgent = true};
const struct message_type link_ended_type = {"link.ended", sizeof(struct link_ended), ended_clear,
                                             .urgent = true};
const struct message_type link_hang_up_type = {"link.hang-up", sizeof(struct link_hang_up),
                                               close_clear, .urgent = true};

const struct wire_field link_error_fields[] = {
    {"reason", WIRE(struct berth_error, reason)},
    {"message", WIRE(struct berth_error, message)},
    {0},
};

void *link_hang_up(const struct berth_error *cause)
{
    struct link_hang_up *order = message_new(&link_hang_up_type);
    berth_fail_copy(&order->cause, cause);
    return order;
}

void *link_decode(struct connection *connection, const struct wire_type *wire,
                  const struct incoming *record, struct berth_error *err)
{
    struct message *message = message_new(wire->type);
    if (codec_decode(record->body, wire->fields, message, &connection->directory.translator, err) ==
        0)
        return message;
    message_free(message);
    berth_fail_context(err, "read a %s", wire->type->name);
    return NULL;
}

const struct wire_type *link_answer_to(const struct wire_type *wire, const void *request)
{
    return wire->answer_to != NULL ? wire->answer_to(request) : wire->answer;
}
