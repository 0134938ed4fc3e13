/* The connection actor: what its files share. It is the child of a listener or a dialer. */
#pragma once

#include "runtime/actor/post.h"
#include "runtime/link/directory.h"
#include "runtime/link/envelope.h"
#include "runtime/link/link.h"
#include "runtime/link/pipe.h"

/* What the connections of one listener or dialer have in common. Immutable. */
struct link_terms {
    struct actor_ref owner;
    size_t size_limit, queue_limit, stand_in_limit;
    int64_t patience_ms;
    bool heartbeats;

    link_admit_fn *admit; /* A listener's. */
    void *admit_context;
    char *token; /* A dialer's. */
    struct link_role role;
};

struct connection {
    struct actor *self;
    const struct link_terms *terms;
    struct pipe *pipe; /* NULL once it has ended. */
    char *peer;
    bool greeted;
    struct list *strangers; /* Its listener's, which holds `place`, until it has been greeted. */
    struct list_node place;
    struct link_role role;
    struct directory directory;
    struct actor_timer watch;
    unsigned quiet_beats; /* Counted, not timed, so that a stall here is not blamed on the peer. */

    struct outbox outbox;
    size_t peer_size_limit;
    bool flush_due;
    struct map asks; /* Ours, by number. */
    uint64_t ask_serial;

    struct inbox inbox;
    struct list served;                  /* The peer's asks that have no answer yet. */
    size_t unsent_answers, unsent_bytes; /* Those whose answers are in the outbox. */
    struct held {                        /* A message that waits for room in a mailbox. */
        struct message *message;
        struct actor_ref to;
        int64_t since_ms;
        unsigned tries;
        struct actor_timer retry;
    } held;
};

/* connection.c */
/* Takes `stream`. `terms` and `strangers` outlive the connection. */
struct actor_ref connection_spawn(struct actor *parent, const struct link_terms *terms,
                                  nng_stream *stream, struct list *strangers);
/* Ends the one that has waited longest to be greeted. Returns false if there is none. */
bool connection_dismiss_stranger(struct list *strangers);
void connection_leave_strangers(struct connection *connection);
int connection_queue(struct connection *connection, const struct outgoing *record,
                     struct berth_error *err);
/* Handles what has been read, and reads on, unless a message is held. */
void connection_proceed(struct connection *connection);
/* Ends it, and tells the log and the peer why. */
void connection_fail(struct connection *connection, const struct berth_error *cause);

/* Handles one record. A failure ends the connection. */
typedef int record_fn(struct connection *connection, const struct incoming *record,
                      struct berth_error *err);

/* greeting.c */
int greeting_send(struct connection *connection, struct berth_error *err);
record_fn greeting_on_hello;

/* outbound.c: our messages, and the answers to them. */
void outbound_on_forward(struct actor *self, void *message);
void outbound_on_post(struct actor *self, void *message);
record_fn outbound_on_answer, outbound_on_refuse;
void outbound_free(struct connection *connection);

/* inbound.c: the peer's messages, and our answers. */
record_fn inbound_on_send, inbound_on_post;
void inbound_free(struct connection *connection);

/* messages.c */
struct link_hang_up {
    struct message head;
    struct berth_error cause;
};
extern const struct message_type link_hang_up_type;

extern const struct wire_field link_error_fields[]; /* Of a struct berth_error. */

/* Returns NULL on failure. */
void *link_decode(struct connection *connection, const struct wire_type *wire,
                  const struct incoming *record, struct berth_error *err);
const struct wire_type *link_answer_to(const struct wire_type *wire, const void *request);

/* role.c */
void role_copy(struct link_role *to, const struct link_role *from);
/* Each fails as Forbidden. */
const struct wire_type *role_sends(const struct link_role *role, const msgpack_object *name,
                                   struct berth_error *err);
const struct wire_type *role_receives(const struct link_role *role, const struct message_type *type,
                                      struct berth_error *err);
int role_finds(const struct link_role *role, const char *kind, const char *name,
               struct berth_error *err);
