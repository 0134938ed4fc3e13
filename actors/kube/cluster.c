#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "actors/kube/internal.h"
#include "proto/names.h"
#include "runtime/base/fd.h"

#define POD_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

enum {
    FILE_LIMIT = 16 << 20,
    DEFAULT_WATCH_MS = 20 * 1000,
    RENEWAL_GAP_MS = 1000,
    RENEWAL_RETRY_MS = 5000,
};

int64_t kube_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static bool is_in_pod(void)
{
    return variable("KUBERNETES_SERVICE_HOST") != NULL &&
           variable("KUBERNETES_SERVICE_PORT") != NULL && access(POD_ACCOUNT "/token", F_OK) == 0;
}

static void configure_from_pod(struct kubeconfig *config)
{
    const char *host = variable("KUBERNETES_SERVICE_HOST");
    const char *port = variable("KUBERNETES_SERVICE_PORT");
    config->server =
        mem_format(strchr(host, ':') != NULL ? "https://[%s]:%s" : "https://%s:%s", host, port);
    config->ca.file = mem_strdup(POD_ACCOUNT "/ca.crt");
    config->token.file = mem_strdup(POD_ACCOUNT "/token");
    AUTO(buf_free) struct buf namespace = {0};
    if (fd_read_file(AT_FDCWD, POD_ACCOUNT "/namespace", FILE_LIMIT, &namespace) == 0)
        config->namespace = buf_take(&namespace);
}

/* Of several files, those that are missing are skipped. */
static int configure_from_files(const struct strlist *paths, const char *context,
                                struct kubeconfig *config, struct berth_error *err)
{
    AUTO(json_drop) json_t *merged = json_object();
    bool found = false;
    for (size_t i = 0; i < paths->count; i++) {
        AUTO(buf_free) struct buf text = {0};
        if (fd_read_file(AT_FDCWD, paths->items[i], FILE_LIMIT, &text) < 0) {
            if (errno == ENOENT)
                continue;
            return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read the kubeconfig %s",
                                    paths->items[i]);
        }
        if (kubeconfig_merge(merged, paths->items[i], buf_text(&text), text.length, err) < 0)
            return -1;
        found = true;
    }
    if (found)
        return kubeconfig_select(merged, context, config, err);
    AUTO(mem_free) char *tried = strlist_join(paths, " or ");
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "there is no kubeconfig at %s; name one with --kubeconfig", tried);
}

static int configure(struct kube_cluster *cluster, const struct kube_cluster_options *options,
                     struct berth_error *err)
{
    const char *list = variable("KUBECONFIG");
    const char *home = variable("HOME");
    AUTO(strlist_free) struct strlist paths = {0};
    if (options->kubeconfig != NULL) {
        strlist_add(&paths, options->kubeconfig);
    } else if (list != NULL) {
        for (size_t length; *list != '\0'; list += length + (list[length] == ':'))
            if ((length = strcspn(list, ":")) > 0)
                strlist_addf(&paths, "%.*s", (int)length, list);
    } else if (options->context == NULL && is_in_pod()) {
        cluster->around_us = true;
        configure_from_pod(&cluster->config);
        return 0;
    } else {
        strlist_addf(&paths, "%s/.kube/config", home != NULL ? home : "");
    }
    return configure_from_files(&paths, options->context, &cluster->config, err);
}

static int choose_namespace(struct kubeconfig *config, const char *asked, struct berth_error *err)
{
    if (asked != NULL || config->namespace == NULL)
        mem_set(&config->namespace, asked != NULL ? asked : "default");
    if (!name_is_dns_label(config->namespace))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "\"%s\" is not the name of a namespace",
                          config->namespace);
    return 0;
}

struct kube_cluster *kube_cluster_open(const struct kube_cluster_options *options,
                                       struct berth_error *err)
{
    struct kube_cluster *cluster = mem_zalloc(sizeof *cluster);
    pthread_mutex_init(&cluster->renewing, NULL);
    pthread_mutex_init(&cluster->lock, NULL);
    cluster->watch_ms = options->watch_ms != 0 ? options->watch_ms : DEFAULT_WATCH_MS;
    if (configure(cluster, options, err) < 0 ||
        choose_namespace(&cluster->config, options->namespace, err) < 0 ||
        (cluster->credential = kube_credential_make(&cluster->config, err)) == NULL) {
        kube_cluster_close(cluster);
        return NULL;
    }
    cluster->made_ms = kube_clock_ms();
    cluster->stale_ms = cluster->made_ms + cluster->credential->good_for_ms;
    return cluster;
}

void kube_cluster_close(struct kube_cluster *cluster)
{
    if (cluster == NULL)
        return;
    kubeconfig_free(&cluster->config);
    kube_credential_drop(&cluster->credential);
    berth_error_clear(&cluster->problem);
    pthread_mutex_destroy(&cluster->renewing);
    pthread_mutex_destroy(&cluster->lock);
    free(cluster);
}

const char *kube_cluster_server(const struct kube_cluster *cluster)
{
    return cluster->config.server;
}

const char *kube_cluster_namespace(const struct kube_cluster *cluster)
{
    return cluster->config.namespace;
}

bool kube_cluster_is_around_us(const struct kube_cluster *cluster)
{
    return cluster->around_us;
}

void kube_cluster_allow_writes(struct kube_cluster *cluster, int64_t until_ms)
{
    cluster->fence_ms = until_ms;
}

bool kube_cluster_may_write(const struct kube_cluster *cluster)
{
    return kube_clock_ms() < cluster->fence_ms;
}

const struct kube_credential *kube_cluster_credential(struct kube_cluster *cluster)
{
    pthread_mutex_lock(&cluster->lock);
    const struct kube_credential *credential =
        kube_clock_ms() < cluster->stale_ms ? kube_credential_hold(cluster->credential) : NULL;
    pthread_mutex_unlock(&cluster->lock);
    return credential;
}

static void replace_credential(struct kube_cluster *cluster)
{
    struct berth_error err = {0};
    const struct kube_credential *made = kube_credential_make(&cluster->config, &err);
    pthread_mutex_lock(&cluster->lock);
    berth_error_clear(&cluster->problem);
    cluster->problem = err;
    cluster->made_ms = kube_clock_ms();
    cluster->stale_ms = cluster->made_ms + (made != NULL ? made->good_for_ms : RENEWAL_RETRY_MS);
    if (made != NULL) {
        kube_credential_drop(&cluster->credential);
        cluster->credential = made;
    }
    pthread_mutex_unlock(&cluster->lock);
}

void kube_cluster_renew(struct kube_cluster *cluster)
{
    pthread_mutex_lock(&cluster->renewing);
    AUTO(kube_credential_drop)
    const struct kube_credential *fresh = kube_cluster_credential(cluster);
    if (fresh == NULL)
        replace_credential(cluster);
    pthread_mutex_unlock(&cluster->renewing);
}

void kube_cluster_doubt(struct kube_cluster *cluster, const struct kube_credential *credential,
                        struct berth_error *err)
{
    pthread_mutex_lock(&cluster->lock);
    if (credential == cluster->credential)
        cluster->stale_ms = cluster->made_ms + RENEWAL_GAP_MS;
    berth_fail_context(err, "the API server does not accept berth's credentials");
    if (cluster->problem.reason != NULL)
        berth_fail_context(err, "%s", cluster->problem.message);
    pthread_mutex_unlock(&cluster->lock);
}
