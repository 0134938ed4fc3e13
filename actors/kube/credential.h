/* What a client shows an API server, as it was at one time. Immutable and shared. */
#pragma once

#include "proto/kubeapi/config.h"
#include "runtime/base/refs.h"

struct kube_credential {
    struct refs refs;
    char *ca, *cert, *key; /* PEM. Any may be NULL. */
    char *token;
    int64_t good_for_ms; /* From when it was made, until it should be made afresh. */
};

/* Reads the files and runs the plugin that `config` names. Blocks. */
const struct kube_credential *kube_credential_make(const struct kubeconfig *config,
                                                   struct berth_error *err);
const struct kube_credential *kube_credential_hold(const struct kube_credential *credential);
void kube_credential_drop(const struct kube_credential **credential);
