/* What the files of the Kubernetes client share. */
#pragma once

#include <pthread.h>

#include "actors/kube/client.h"
#include "actors/kube/credential.h"
#include "runtime/web/web.h"

struct kube_cluster {
    struct kubeconfig config;
    bool around_us;
    int64_t watch_ms;
    _Atomic int64_t fence_ms;

    pthread_mutex_t renewing; /* Held for as long as a renewal takes. */
    pthread_mutex_t lock;     /* Held briefly, for what follows. */
    const struct kube_credential *credential;
    int64_t made_ms, stale_ms;
    struct berth_error problem; /* Why the last renewal failed, if it did. */
};

/* cluster.c */

/* A new reference, or NULL until kube_cluster_renew has run. */
const struct kube_credential *kube_cluster_credential(struct kube_cluster *cluster);
/* Makes the credential afresh, unless another thread just has; if that fails, the old one serves
 * a little longer. Blocks. */
void kube_cluster_renew(struct kube_cluster *cluster);
/* The API server has refused `credential`. Adds to `err` why it was not renewed, if it was not. */
void kube_cluster_doubt(struct kube_cluster *cluster, const struct kube_credential *credential,
                        struct berth_error *err);

/* message.c */

/* A request, ready to be sent any number of times. */
struct kube_message {
    enum kube_verb verb;
    char *url;
    struct buf body;
};

struct kube_message kube_message_new(const struct kube_cluster *cluster,
                                     const struct kube_request *request);
struct web_call *kube_message_send(const struct kube_message *message, struct web *web,
                                   const struct kubeconfig *config,
                                   const struct kube_credential *credential, int64_t timeout_ms,
                                   const struct web_events *events, void *user);
void kube_message_free(struct kube_message *message);

/* client.c */

uv_loop_t *kube_client_loop(const struct kube_client *client);
int64_t kube_client_watch_ms(const struct kube_client *client);
/* A GET whose answer comes in pieces. It takes no turn, and is not sent again after the first. */
struct kube_call *kube_call_stream(struct kube_client *client, const struct kube_request *request,
                                   void (*data)(void *user, const char *bytes, size_t length),
                                   kube_done_fn *done, void *user);
/* backoff_ms from 100 ms to 2 s, less up to half by chance, so that callers spread out. */
int64_t kube_backoff_ms(unsigned failures);
