#include "proto/kubeapi/config.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base64.h"
#include "proto/yaml/read.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

/* kubectl writes "" for what is absent. */
static const char *given(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    return text != NULL && text[0] != '\0' ? text : NULL;
}

static void anchor(json_t *object, const char *key, const char *path)
{
    const char *relative = given(object, key);
    const char *slash = strrchr(path, '/');
    if (relative == NULL || relative[0] == '/' || slash == NULL)
        return;
    AUTO(mem_free) char *whole = mem_format("%.*s/%s", (int)(slash - path), path, relative);
    json_set_text(object, key, whole);
}

static void anchor_paths(json_t *entry, const char *path)
{
    static const char *const keys[] = {"certificate-authority", "client-certificate", "client-key",
                                       "tokenFile"};
    for (size_t i = 0; i < COUNT(keys); i++)
        anchor(entry, keys[i], path);
    json_t *exec = json_object_get(entry, "exec");
    const char *command = given(exec, "command");
    if (command != NULL && strchr(command, '/') != NULL)
        anchor(exec, "command", path);
}

/* `merged` gets a member "SORT NAME" for each item of the list "SORTs". */
static void merge_list(json_t *merged, const json_t *file, const char *sort, const char *path)
{
    AUTO(mem_free) char *plural = mem_format("%ss", sort);
    const json_t *list = json_object_get(file, plural);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_get_text(json_array_get(list, i), "name");
        AUTO(mem_free) char *key = mem_format("%s %s", sort, name != NULL ? name : "");
        if (json_object_get(merged, key) != NULL)
            continue;
        json_t *entry = json_object_get(json_array_get(list, i), sort);
        anchor_paths(entry, path);
        json_object_set_new(merged, key, entry != NULL ? json_incref(entry) : json_object());
    }
}

int kubeconfig_merge(json_t *merged, const char *path, const char *bytes, size_t length,
                     struct berth_error *err)
{
    AUTO(yaml_documents_free) struct yaml_documents documents = {0};
    if (yaml_read(path, bytes, length, &documents, err) < 0)
        return -1;
    if (documents.count == 0)
        return 0;
    const json_t *file = documents.items[0].value;
    const char *kind = given(file, "kind");
    if (!json_is_object(file) || (kind != NULL && !text_equal(kind, "Config")))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is not a kubeconfig", path);
    merge_list(merged, file, "cluster", path);
    merge_list(merged, file, "context", path);
    merge_list(merged, file, "user", path);
    if (given(merged, "current") == NULL)
        json_set_text(merged, "current", given(file, "current-context"));
    return 0;
}

static const json_t *find(const json_t *merged, const char *sort, const char *name,
                          struct berth_error *err)
{
    AUTO(mem_free) char *key = mem_format("%s %s", sort, name != NULL ? name : "");
    const json_t *entry = json_object_get(merged, key);
    if (entry == NULL)
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "the kubeconfig has no %s \"%s\"; see `kubectl config view`", sort,
                   name != NULL ? name : "");
    return entry;
}

/* KEY-data, in Base64 that may be broken into lines; or else the file KEY. */
static int read_pem(const json_t *entry, const char *key, struct kube_source *out,
                    struct berth_error *err)
{
    AUTO(mem_free) char *data_key = mem_format("%s-data", key);
    const char *data = given(entry, data_key);
    if (data == NULL) {
        out->file = mem_strdup(given(entry, key));
        return 0;
    }
    AUTO(buf_free) struct buf joined = {0};
    for (; *data != '\0'; data++)
        if (strchr(" \r\n", *data) == NULL)
            buf_add_char(&joined, *data);
    AUTO(buf_free) struct buf pem = {0};
    if (!base64_decode(&pem, buf_text(&joined)))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the kubeconfig's %s is not Base64",
                          data_key);
    out->text = mem_strdup(buf_text(&pem));
    return 0;
}

static int read_cluster(const json_t *cluster, struct kubeconfig *out, struct berth_error *err)
{
    const char *server = given(cluster, "server");
    if (server == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the kubeconfig's cluster has no server");
    out->server = mem_format("%s%s", strstr(server, "://") != NULL ? "" : "https://", server);
    while (text_ends_with(out->server, "/"))
        out->server[strlen(out->server) - 1] = '\0';
    out->server_name = mem_strdup(given(cluster, "tls-server-name"));
    out->proxy = mem_strdup(given(cluster, "proxy-url"));
    out->insecure = json_get_bool(cluster, "insecure-skip-tls-verify", false);
    return read_pem(cluster, "certificate-authority", &out->ca, err);
}

static int read_plugin(const json_t *exec, struct kube_plugin *out, struct berth_error *err)
{
    if (given(exec, "command") == NULL || given(exec, "apiVersion") == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the kubeconfig's exec needs a command and an apiVersion");
    if (text_equal(given(exec, "interactiveMode"), "Always"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the kubeconfig's exec plugin needs a terminal, which a service cannot "
                          "give it; use a token or a client certificate");
    strlist_add(&out->argv, given(exec, "command"));
    json_get_strlist(exec, "args", &out->argv);
    const json_t *env = json_object_get(exec, "env");
    for (size_t i = 0; i < json_array_size(env); i++) {
        const char *name = given(json_array_get(env, i), "name");
        const char *value = given(json_array_get(env, i), "value");
        if (name != NULL)
            strlist_addf(&out->env, "%s=%s", name, value != NULL ? value : "");
    }
    out->api_version = mem_strdup(given(exec, "apiVersion"));
    out->install_hint = mem_strdup(given(exec, "installHint"));
    out->wants_cluster = json_get_bool(exec, "provideClusterInfo", false);
    return 0;
}

static int read_user(const json_t *user, struct kubeconfig *out, struct berth_error *err)
{
    if (json_is_object(json_object_get(user, "auth-provider")) || given(user, "password") != NULL ||
        json_object_size(json_object_get(user, "as-user-extra")) > 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the kubeconfig's user has an auth-provider, a password or "
                          "as-user-extra; berth takes a token, a client certificate or an exec "
                          "plugin");
    out->token.file = mem_strdup(given(user, "tokenFile"));
    out->token.text = out->token.file == NULL ? mem_strdup(given(user, "token")) : NULL;
    out->as_user = mem_strdup(given(user, "as"));
    out->as_uid = mem_strdup(given(user, "as-uid"));
    json_get_strlist(user, "as-groups", &out->as_groups);
    if (read_pem(user, "client-certificate", &out->cert, err) < 0 ||
        read_pem(user, "client-key", &out->key, err) < 0)
        return -1;
    const json_t *exec = json_object_get(user, "exec");
    bool has_token = out->token.file != NULL || out->token.text != NULL;
    return json_is_object(exec) && !has_token ? read_plugin(exec, &out->plugin, err) : 0;
}

int kubeconfig_select(const json_t *merged, const char *name, struct kubeconfig *out,
                      struct berth_error *err)
{
    *out = (struct kubeconfig){0};
    if (name == NULL && (name = given(merged, "current")) == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the kubeconfig has no current-context; name one with --context");
    const json_t *context = find(merged, "context", name, err);
    const json_t *cluster =
        context != NULL ? find(merged, "cluster", given(context, "cluster"), err) : NULL;
    if (cluster == NULL || read_cluster(cluster, out, err) < 0)
        return -1;
    out->namespace = mem_strdup(given(context, "namespace"));
    /* As with kubectl, credentials go over TLS or not at all. */
    if (given(context, "user") == NULL || !text_starts_with(out->server, "https://"))
        return 0;
    const json_t *user = find(merged, "user", given(context, "user"), err);
    return user != NULL ? read_user(user, out, err) : -1;
}

void kubeconfig_free(struct kubeconfig *config)
{
    char *texts[] = {
        config->server,
        config->server_name,
        config->proxy,
        config->namespace,
        config->ca.text,
        config->ca.file,
        config->cert.text,
        config->cert.file,
        config->key.text,
        config->key.file,
        config->token.text,
        config->token.file,
        config->as_user,
        config->plugin.api_version,
        config->plugin.install_hint,
        config->as_uid,
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    strlist_free(&config->plugin.argv);
    strlist_free(&config->plugin.env);
    strlist_free(&config->as_groups);
    *config = (struct kubeconfig){0};
}

char *kube_plugin_request(const struct kubeconfig *config, const char *ca)
{
    AUTO(buf_free) struct buf encoded = {0};
    if (ca != NULL)
        base64_encode(&encoded, ca, strlen(ca));
    json_t *cluster = NULL;
    if (config->plugin.wants_cluster)
        cluster =
            json_pack("{s:s, s:s*, s:s*, s:s*, s:b}", "server", config->server, "tls-server-name",
                      config->server_name, "proxy-url", config->proxy, "certificate-authority-data",
                      encoded.data, "insecure-skip-tls-verify", config->insecure);
    AUTO(json_drop)
    json_t *request =
        json_pack("{s:s, s:s, s:{s:b, s:o*}}", "apiVersion", config->plugin.api_version, "kind",
                  "ExecCredential", "spec", "interactive", false, "cluster", cluster);
    struct buf text = {0};
    json_write(&text, request);
    return buf_take(&text);
}

int kube_plugin_answer_read(const json_t *json, struct kube_plugin_answer *out,
                            struct berth_error *err)
{
    const json_t *status = json_object_get(json, "status");
    *out = (struct kube_plugin_answer){
        .token = given(status, "token"),
        .cert = given(status, "clientCertificateData"),
        .key = given(status, "clientKeyData"),
    };
    /* With an expiry that cannot be read, it serves until the API server refuses it. */
    if (!timestamp_parse(given(status, "expirationTimestamp"), &out->expires_ms))
        out->expires_ms = 0;
    if ((out->cert == NULL) != (out->key == NULL) || (out->token == NULL && out->cert == NULL))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "it printed no ExecCredential with a token, or a certificate and key");
    return 0;
}
