/* Kubeconfig files, and what their exec plugins print. */
#pragma once

#include "runtime/base/json.h"

/* Something that a kubeconfig holds or points to. At most one of the two is set. */
struct kube_source {
    char *text;
    char *file;
};

/* A program that prints credentials. */
struct kube_plugin {
    struct strlist argv; /* Empty if there is none. */
    struct strlist env;  /* NAME=VALUE, to put over the caller's own. */
    char *api_version, *install_hint;
    bool wants_cluster; /* provideClusterInfo */
};

/* One context. It owns its strings; those that are absent are NULL. */
struct kubeconfig {
    char *server; /* Without a final slash. */
    char *server_name, *proxy, *namespace;
    bool insecure;
    struct kube_source ca, cert, key, token;
    struct kube_plugin plugin;
    char *as_user, *as_uid;
    struct strlist as_groups;
};

/* Adds a file to `merged`, which begins as an empty object. As with kubectl, the first file to
 * give a name wins, and paths in a file are relative to its own `path`. */
int kubeconfig_merge(json_t *merged, const char *path, const char *bytes, size_t length,
                     struct berth_error *err);
/* `name` is a context's, or NULL for the current one. The caller frees `out`, on failure too. */
int kubeconfig_select(const json_t *merged, const char *name, struct kubeconfig *out,
                      struct berth_error *err);
void kubeconfig_free(struct kubeconfig *config);

/* The value of KUBERNETES_EXEC_INFO. `ca` is PEM, or NULL. The caller frees the result. */
char *kube_plugin_request(const struct kubeconfig *config, const char *ca);

/* Borrows from the JSON that it was read from. */
struct kube_plugin_answer {
    const char *token, *cert, *key;
    int64_t expires_ms; /* 0 for never. */
};

int kube_plugin_answer_read(const json_t *json, struct kube_plugin_answer *out,
                            struct berth_error *err);
