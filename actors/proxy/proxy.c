#include "actors/proxy/state.h"

#include <string.h>

#include "proto/redact/spellings.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    /* An origin may still show a secret that it was sent earlier, and that may still be valid. */
    RETIRED_SECRETS = 8
};

void proxy_pace(struct proxy *proxy)
{
    size_t limit = proxy->settings->connection_limit;
    if (proxy->socket == NULL)
        return;
    if (proxy->clients.count < (limit > 0 ? limit : PROXY_CONNECTION_LIMIT) &&
        !proxy_is_ahead(proxy))
        listener_resume(proxy->socket);
    else
        listener_pause(proxy->socket);
}

static void on_accepted(void *user, int fd)
{
    client_accept(user, fd);
    proxy_pace(user);
}

static void on_listen(struct actor *self, void *message)
{
    struct proxy *proxy = actor_state(self);
    struct proxy_listen *request = message;
    struct listener *socket =
        listener_start(actor_loop(self), fd_take(&request->fd), on_accepted, proxy);
    if (socket == NULL) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_BAD_REQUEST,
                     "that descriptor is not a socket");
        return;
    }
    listener_close(proxy->socket);
    proxy->socket = socket;
    proxy_pace(proxy);
    actor_reply(self, request->head.reply_to, NULL);
}

static void on_certify(struct actor *self, void *message)
{
    struct proxy *proxy = actor_state(self);
    const struct proxy_certify *request = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct authority *authority = authority_new(&request->identity, &err);
    if (authority == NULL) {
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    authority_free(proxy->authority);
    proxy->authority = authority;
    actor_reply(self, request->head.reply_to, NULL);
}

/* Call it once the bindings are as they will be. */
static void retire(struct proxy *proxy, const char *secret)
{
    if (secret == NULL || strlist_has(&proxy->retired, secret))
        return;
    for (size_t i = 0; i < proxy->bindings.count; i++)
        if (text_equal(proxy->bindings.items[i].credential.secret, secret))
            return;

    AUTO(strlist_free) struct strlist earlier = proxy->retired;
    proxy->retired = (struct strlist){0};
    for (size_t i = earlier.count == RETIRED_SECRETS ? 1 : 0; i < earlier.count; i++)
        strlist_add(&proxy->retired, earlier.items[i]);
    strlist_add(&proxy->retired, secret);
}

/* Answers that are under way learn them too: a stream may show what later requests carry. */
static void learn_secrets(struct proxy *proxy)
{
    AUTO(strlist_free) struct strlist patterns = {0};
    for (size_t i = 0; i < proxy->bindings.count; i++)
        if (proxy->bindings.items[i].credential.secret != NULL)
            egress_credential_spell(&proxy->bindings.items[i].credential, &patterns);
    for (size_t i = 0; i < proxy->retired.count; i++)
        spellings_add(&patterns, proxy->retired.items[i]);
    /* An upstream proxy's error page may quote the request that it was sent. */
    const char *authorization = proxy->settings->upstream_authorization;
    if (authorization != NULL) {
        const char *space = strrchr(authorization, ' ');
        spellings_add(&patterns, space != NULL ? space + 1 : authorization);
    }

    matcher_drop(&proxy->secrets);
    proxy->secrets = patterns.count > 0 ? matcher_new(&patterns, MATCHER_EXACT) : NULL;
    list_each(node, &proxy->clients)
        redactor_use(&CONTAINER_OF(node, struct client, node)->redactor, proxy->secrets);
}

static void on_bind(struct actor *self, void *message)
{
    struct proxy *proxy = actor_state(self);
    struct proxy_bind *request = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (egress_bindings_check(&request->bindings, &err) < 0) {
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    AUTO(egress_bindings_free) struct egress_bindings earlier = proxy->bindings;
    proxy->bindings = request->bindings;
    request->bindings = (struct egress_bindings){0};
    for (size_t i = 0; i < earlier.count; i++)
        retire(proxy, earlier.items[i].credential.secret);
    learn_secrets(proxy);

    list_each(node, &proxy->clients) {
        struct client *client = CONTAINER_OF(node, struct client, node);
        request_review(client);
        client_settle(client);
    }
    actor_reply(self, request->head.reply_to, NULL);
}

static void on_lookup(struct actor *self, void *message)
{
    router_looked_up(&((struct proxy *)actor_state(self))->router, message);
}

static void start(struct actor *self, const void *args)
{
    const struct proxy_args *given = args;
    *(struct proxy *)actor_state(self) = (struct proxy){
        .actor = self,
        .settings = given->settings,
        .listener = given->listener,
        .router = {.actor = self, .settings = given->settings},
    };
}

static void stop(struct actor *self)
{
    struct proxy *proxy = actor_state(self);
    listener_close(mem_take(&proxy->socket));
    list_each(node, &proxy->clients)
        client_free(CONTAINER_OF(node, struct client, node));
    authority_free(proxy->authority);
    egress_bindings_free(&proxy->bindings);
    strlist_free(&proxy->retired);
    matcher_drop(&proxy->secrets);
}

const struct actor_kind proxy_kind = {
    .name = "proxy",
    .state_size = sizeof(struct proxy),
    .handlers =
        (const struct actor_handler[]){
            {&proxy_listen_type, on_listen},
            {&proxy_certify_type, on_certify},
            {&proxy_bind_type, on_bind},
            {&router_lookup_type, on_lookup},
            {0},
        },
    .start = start,
    .stop = stop,
};
