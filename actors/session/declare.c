#include "actors/session/declare.h"

#include <stdlib.h>

#include "actors/session/lease.h"
#include "proto/reasons.h"

struct declaring {
    struct list_node node;
    struct session *session;
    struct session_declare *request;
    size_t acquired;
};

static void declaring_free(struct declaring *declaring)
{
    list_remove(&declaring->session->declarings, &declaring->node);
    message_free(declaring->request);
    free(declaring);
}

static void refuse(struct declaring *declaring, const struct berth_error *err)
{
    actor_refuse_with(declaring->session->self, declaring->request->head.reply_to, err);
    declaring_free(declaring);
}

static void take_effect(struct declaring *declaring)
{
    struct session *session = declaring->session;
    struct session_declare *request = declaring->request;
    mem_set(&session->delegation, request->delegation);
    json_drop(&session->claims);
    session->claims = mem_take(&request->claims);
    for (size_t i = 0; i < request->opening.count; i++) {
        const struct declaration *declared = &request->opening.declared[i];
        struct lease *lease = lease_find(session, declared->sandbox);
        mount_free(&lease->mount);
        mount_copy(&lease->mount, &declared->mount);
    }
    actor_reply(session->self, request->head.reply_to, NULL);
    declaring_free(declaring);
    session_acquire_eager(session);
}

static void go_on(struct declaring *declaring);

static void on_acquired(void *user, const json_t *answer UNUSED, const struct berth_error *err)
{
    struct declaring *declaring = user;
    declaring->acquired++;
    if (err != NULL)
        refuse(declaring, err);
    else
        go_on(declaring);
}

static void go_on(struct declaring *declaring)
{
    const struct session_declare *request = declaring->request;
    if (declaring->session->phase != SESSION_OPEN) {
        refuse(declaring, &(struct berth_error){BERTH_REASON_GONE, "the conversation has ended"});
    } else if (declaring->acquired == request->opening.count) {
        take_effect(declaring);
    } else {
        const struct declaration *next = &request->opening.declared[declaring->acquired];
        lease_declare(lease_find(declaring->session, next->sandbox), &next->mount,
                      request->delegation, on_acquired, declaring);
    }
}

void declare_on_request(struct actor *self, void *message)
{
    struct session *session = actor_state(self);
    const struct session_declare *request = message;
    for (size_t i = 0; i < request->opening.count; i++) {
        const char *sandbox = request->opening.declared[i].sandbox;
        if (lease_find(session, sandbox) == NULL) {
            actor_refuse(self, request->head.reply_to, BERTH_REASON_UNKNOWN_SANDBOX,
                         "this executor does not serve the sandbox \"%s\"; see its --sandbox",
                         sandbox);
            return;
        }
    }
    struct declaring *declaring = mem_zalloc(sizeof *declaring);
    *declaring = (struct declaring){.session = session, .request = actor_keep(self)};
    list_append(&session->declarings, &declaring->node);
    go_on(declaring);
}

void declare_abandon(struct session *session)
{
    list_each(node, &session->declarings)
        refuse(CONTAINER_OF(node, struct declaring, node),
               &(struct berth_error){BERTH_REASON_GONE, "the conversation has ended"});
}
