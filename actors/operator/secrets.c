/* Each Secret is read by name, again and again: a watch would need the right to list them all. */
#include "actors/operator/secrets.h"

#include <stdlib.h>

#include "actors/connection/secrets.h"
#include "actors/kube/client.h"
#include "proto/egress/reasons.h"
#include "proto/kube/proxy.h"
#include "proto/reasons.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"

enum {
    FRESH_MS = 2000
};

struct secrets {
    struct kube_client *client;
    struct list readings;
};

struct reading {
    struct list_node node;
    struct actor *self;
    struct secret_request *request;
};

static void reading_free(struct reading *reading)
{
    list_remove(&((struct secrets *)actor_state(reading->self))->readings, &reading->node);
    message_free(reading->request);
    free(reading);
}

/* Whoever writes a Connection chooses where its secret is sent, and may have no right to these. */
static int read_key(const json_t *secret, const struct secret_request *request, struct buf *out,
                    struct berth_error *err)
{
    const char *const reason = BERTH_REASON_SECRET_UNAVAILABLE;
    if (text_equal(kube_label(secret, KUBE_MANAGED_BY_LABEL), KUBE_MANAGER) ||
        text_equal(json_get_text(secret, "type"), "kubernetes.io/service-account-token"))
        return berth_fail(err, reason, "it is a credential for berth or the API server");
    if (!kube_secret_read(secret, request->source.key, out))
        return berth_fail(err, reason, "it has no key \"%s\"", request->source.key);
    if (out->length > request->limit)
        return berth_fail(err, reason, "its key \"%s\" holds more than %zu bytes",
                          request->source.key, request->limit);
    return 0;
}

static void on_secret(void *user, struct kube_answer *found, const struct berth_error *failure)
{
    struct reading *reading = user;
    const struct secret_request *request = reading->request;
    struct secret_answer *answer = message_new(&secret_answer_type);
    answer->fresh_ms = FRESH_MS;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (failure == NULL && read_key(found->json, request, &answer->bytes, &err) == 0)
        actor_reply(reading->self, request->head.reply_to, mem_take(&answer));
    else
        actor_refuse(reading->self, request->head.reply_to, BERTH_REASON_SECRET_UNAVAILABLE,
                     "cannot use the Secret %s/%s: %s", request->namespace, request->source.name,
                     failure != NULL ? failure->message : err.message);
    message_free(answer);
    reading_free(reading);
}

static void on_request(struct actor *self, void *message)
{
    struct secrets *secrets = actor_state(self);
    const struct secret_request *request = message;
    if (request->source.origin != SECRET_REF) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_UNSUPPORTED,
                     "env, file and command sources would be read as the operator, so a cluster "
                     "has none; use secretRef");
        return;
    }
    struct reading *reading = mem_zalloc(sizeof *reading);
    *reading = (struct reading){.self = self, .request = actor_keep(self)};
    list_append(&secrets->readings, &reading->node);
    const struct kube_path path = {"v1", "secrets", request->namespace,
                                   .name = request->source.name};
    kube_call_start(secrets->client, &(struct kube_request){KUBE_GET, .path = path}, on_secret,
                    reading);
}

static void start(struct actor *self, const void *cluster)
{
    ((struct secrets *)actor_state(self))->client =
        kube_client_new(actor_loop(self), (struct kube_cluster *)cluster);
}

static void stop(struct actor *self)
{
    struct secrets *secrets = actor_state(self);
    kube_client_close(secrets->client);
    list_each(node, &secrets->readings)
        reading_free(CONTAINER_OF(node, struct reading, node));
}

static const struct actor_kind secrets_kind = {
    .name = "secrets",
    .state_size = sizeof(struct secrets),
    .handlers = (const struct actor_handler[]){{&secret_request_type, on_request}, {0}},
    .start = start,
    .stop = stop,
};

struct actor_ref cluster_secrets_spawn(struct actor_system *system, struct kube_cluster *cluster)
{
    return actor_system_spawn(system, &secrets_kind,
                              &(struct actor_options){"cluster", .args = cluster});
}
