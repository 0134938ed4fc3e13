/* Addressing an actor by its kind and name, alike in and out of the process.
 *
 * `via` says where to look: nobody for this process, a link's connection for its peer, or any actor
 * that passes posts on. Posts keep their order, with each other and with whatever else takes the
 * same way. A request for a name that nobody has there is refused as NoSuchActor. */
#pragma once

#include "runtime/actor/actor.h"

#define BERTH_REASON_NO_SUCH_ACTOR "NoSuchActor"

/* As actor_send and actor_ask. */
void actor_send_named(struct actor *self, struct actor_ref via, const char *kind, const char *name,
                      void *message);
struct actor_ask *actor_ask_named(struct actor *self, struct actor_ref via, const char *kind,
                                  const char *name, void *request, int64_t timeout_ms,
                                  actor_reply_fn *done, void *context);

/* What `via` is sent. */
struct actor_post {
    struct message head; /* Has the message's reply_to. */
    char *kind, *name;
    struct message *message;
};
extern const struct message_type actor_post_type;

/* Takes `message`. */
struct actor_post *actor_post_new(const char *kind, const char *name, void *message);
/* Takes `post`, and passes it on by `via`. */
void actor_post_pass(struct actor *self, struct actor_ref via, struct actor_post *post);
