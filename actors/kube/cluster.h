/* A Kubernetes cluster, and this process's credentials there. Threads share it. */
#pragma once

#include <stdint.h>

#include "proto/kubeapi/answer.h"
#include "runtime/base/error.h"

struct kube_cluster;

struct kube_cluster_options {
    /* NULL: the files in $KUBECONFIG; else the pod's ServiceAccount; else ~/.kube/config. */
    const char *kubeconfig;
    const char *context;   /* NULL: the current one. */
    const char *namespace; /* NULL: the pod's or the context's, else "default". */
    int64_t watch_ms;      /* How long a watch is trusted before it is opened again. 0: 20 s. */
};

/* Reads files, and sends nothing. Blocks. */
struct kube_cluster *kube_cluster_open(const struct kube_cluster_options *options,
                                       struct berth_error *err);
/* After every client's loop has ended. NULL is fine. */
void kube_cluster_close(struct kube_cluster *cluster);

const char *kube_cluster_server(const struct kube_cluster *cluster); /* Its URL. */
/* Where the operator keeps its Lease and its Secrets. */
const char *kube_cluster_namespace(const struct kube_cluster *cluster);
bool kube_cluster_is_around_us(const struct kube_cluster *cluster); /* This is one of its pods. */

/* The fence: every client's writes are sent only until `until_ms`, by kube_clock_ms. It begins
 * shut, and whoever holds the Lease keeps moving it. */
void kube_cluster_allow_writes(struct kube_cluster *cluster, int64_t until_ms);
bool kube_cluster_may_write(const struct kube_cluster *cluster);
/* A clock that never jumps, and runs while the machine is suspended. */
int64_t kube_clock_ms(void);
