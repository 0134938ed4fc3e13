#include "runtime/actor/post.h"

#include <stdlib.h>

#include "runtime/actor/internal.h"

static void post_clear(struct message *message)
{
    struct actor_post *post = (struct actor_post *)message;
    free(post->kind);
    free(post->name);
    message_free(post->message);
}

const struct message_type actor_post_type = {"post", sizeof(struct actor_post),
                                             .clear = post_clear};

struct actor_post *actor_post_new(const char *kind, const char *name, void *message)
{
    struct actor_post *post = message_new(&actor_post_type);
    post->kind = mem_strdup(kind);
    post->name = mem_strdup(name);
    post->message = message;
    post->head.reply_to = post->message->reply_to;
    return post;
}

static void deliver(struct actor *self, const char *kind, const char *name, struct message *message)
{
    struct actor_ref to = actor_find(actor_system_of(self), kind, name);
    if (to.id != 0) {
        actor_send(self, to, message);
        return;
    }
    actor_refuse(self, message->reply_to, BERTH_REASON_NO_SUCH_ACTOR, "there is no actor %s/%s",
                 kind, name);
    message_free(message);
}

void actor_post_pass(struct actor *self, struct actor_ref via, struct actor_post *post)
{
    if (via.id != 0) {
        actor_send(self, via, post);
        return;
    }
    deliver(self, post->kind, post->name, mem_take(&post->message));
    message_free(post);
}

void actor_send_named(struct actor *self, struct actor_ref via, const char *kind, const char *name,
                      void *message)
{
    if (via.id != 0)
        actor_send(self, via, actor_post_new(kind, name, message));
    else
        deliver(self, kind, name, message);
}

struct actor_ask *actor_ask_named(struct actor *self, struct actor_ref via, const char *kind,
                                  const char *name, void *request, int64_t timeout_ms,
                                  actor_reply_fn *done, void *context)
{
    struct actor_ask *ask = ask_open(self, request, timeout_ms, done, context);
    actor_send_named(self, via, kind, name, request);
    return ask;
}
