/* For an actor that passes messages on for others, as a link to another process does. */
#pragma once

#include "runtime/actor/actor.h"

/* A further address of the calling actor, which lasts until it is ended or the actor stops.
 * Whatever is sent there enters the actor's own mailbox, in order with the rest and under the same
 * limit, as an `actor_forward`. Only monitors stay with the alias. */
struct actor_ref actor_alias(struct actor *self);
/* To everyone else, it is as if an actor had stopped... */
void actor_alias_end(struct actor *self, struct actor_ref alias);
/* ...or had failed under supervision: its monitors fire, and its address stays good. */
void actor_alias_restart(struct actor *self, struct actor_ref alias);

struct actor_forward {
    struct message head; /* Has the message's reply_to. */
    struct actor_ref alias;
    struct message *message;
};
extern const struct message_type actor_forward_type;

/* While this is set, senders find the mailbox full, however little is in it. */
void actor_set_full(struct actor *self, bool full);
/* As actor_send, but if the mailbox is full it returns false, and the message stays the caller's.
 * Even an urgent one does, since a relay cannot vouch for their number. */
bool actor_offer(struct actor *self, struct actor_ref to, void *message);
/* After an `actor_down`: whether that actor is to start again. */
bool actor_exists(const struct actor *self, struct actor_ref other);
