/* How a connection begins: the dialer presents its token, and the listener, if it admits that,
 * greets it back. Each says how much it takes, so that the other never sends more. */
#include "runtime/link/connection.h"

struct hello {
    char *token;
    uint64_t size_limit;
};

static const struct wire_field hello_fields[] = {
    {"token", WIRE(struct hello, token), .optional = true},
    {"sizeLimit", WIRE(struct hello, size_limit)},
    {0},
};

static void hello_free(struct hello *hello)
{
    free(hello->token);
}

int greeting_send(struct connection *connection, struct berth_error *err)
{
    const struct hello hello = {connection->terms->token, connection->terms->size_limit};
    const struct outgoing record = {{.verb = VERB_HELLO}, .fields = hello_fields, .body = &hello};
    return connection_queue(connection, &record, err) == 0
               ? 0
               : berth_fail_context(err, "present the token");
}

static int admit(struct connection *connection, const char *token, struct berth_error *err)
{
    const struct link_terms *terms = connection->terms;
    if (token == NULL)
        return berth_fail(err, BERTH_REASON_FORBIDDEN, "no token was presented");
    if (terms->admit(terms->admit_context, token, &connection->role, err) < 0)
        return berth_fail_context(err, "the token is refused");
    return greeting_send(connection, err);
}

int greeting_on_hello(struct connection *connection, const struct incoming *record,
                      struct berth_error *err)
{
    const struct link_terms *terms = connection->terms;
    AUTO(hello_free) struct hello hello = {0};
    if (codec_decode(record->body, hello_fields, &hello, NULL, err) < 0)
        return berth_fail_context(err, "read the greeting");
    if (terms->admit == NULL)
        role_copy(&connection->role, &terms->role);
    else if (admit(connection, hello.token, err) < 0)
        return -1;

    if (hello.size_limit > connection->peer_size_limit)
        connection->peer_size_limit = hello.size_limit < UINT32_MAX ? hello.size_limit : UINT32_MAX;
    connection->greeted = true;
    connection_leave_strangers(connection);
    actor_set_label(connection->self, "up");

    struct link_up *up = message_new(&link_up_type);
    up->connection = actor_self(connection->self);
    up->role = mem_strdup(connection->role.name);
    actor_send(connection->self, terms->owner, up);
    return 0;
}
