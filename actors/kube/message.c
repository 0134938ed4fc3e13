#include <string.h>

#include "actors/kube/internal.h"
#include "runtime/http/url.h"

enum {
    ANSWER_LIMIT = 256 << 20, /* A page of a list. */
    MOST_FIXED_HEADERS = 6,
};

static const struct {
    const char *method, *content_type;
} verbs[] = {
    [KUBE_GET] = {"GET", NULL},
    [KUBE_CREATE] = {"POST", "application/json"},
    [KUBE_REPLACE] = {"PUT", "application/json"},
    [KUBE_MERGE] = {"PATCH", "application/merge-patch+json"},
    [KUBE_JSON_PATCH] = {"PATCH", "application/json-patch+json"},
    [KUBE_APPLY] = {"PATCH", "application/apply-patch+yaml"},
    [KUBE_DELETE] = {"DELETE", "application/json"},
};

static void add_segment(struct buf *url, const char *text)
{
    if (text == NULL)
        return;
    buf_add_char(url, '/');
    url_encode(url, text);
}

static char *url_of(const char *server, const struct kube_request *request)
{
    const struct kube_path *path = &request->path;
    struct buf url = {0};
    buf_printf(&url, "%s/%s/%s", server, strchr(path->api_version, '/') != NULL ? "apis" : "api",
               path->api_version);
    if (path->namespace != NULL && path->namespace[0] != '\0') {
        add_segment(&url, "namespaces");
        add_segment(&url, path->namespace);
    }
    add_segment(&url, path->plural);
    add_segment(&url, path->name);
    add_segment(&url, path->part);
    if (request->query != NULL)
        buf_printf(&url, "?%s", request->query);
    if (request->verb == KUBE_APPLY)
        buf_printf(&url, "%cfieldManager=" KUBE_MANAGER "&force=true",
                   request->query != NULL ? '&' : '?');
    return buf_take(&url);
}

struct kube_message kube_message_new(const struct kube_cluster *cluster,
                                     const struct kube_request *request)
{
    struct kube_message message = {request->verb, .url = url_of(cluster->config.server, request)};
    if (request->body != NULL)
        json_write(&message.body, request->body);
    return message;
}

void kube_message_free(struct kube_message *message)
{
    mem_free(&message->url);
    buf_free(&message->body);
}

static void add_header(struct http_header **next, const char *name, const char *value)
{
    if (value != NULL)
        *(*next)++ = (struct http_header){name, value};
}

struct web_call *kube_message_send(const struct kube_message *message, struct web *web,
                                   const struct kubeconfig *config,
                                   const struct kube_credential *credential, int64_t timeout_ms,
                                   const struct web_events *events, void *user)
{
    AUTO(mem_free)
    char *bearer = credential->token != NULL ? mem_format("Bearer %s", credential->token) : NULL;
    AUTO(mem_free)
    struct http_header *headers =
        mem_array(MOST_FIXED_HEADERS + config->as_groups.count, sizeof *headers);
    struct http_header *next = headers;
    add_header(&next, "Accept", "application/json, */*");
    add_header(&next, "Content-Type", verbs[message->verb].content_type);
    add_header(&next, "Authorization", bearer);
    add_header(&next, "Impersonate-User", config->as_user);
    add_header(&next, "Impersonate-Uid", config->as_uid);
    for (size_t i = 0; i < config->as_groups.count; i++)
        add_header(&next, "Impersonate-Group", config->as_groups.items[i]);

    const struct web_request request = {
        .method = verbs[message->verb].method,
        .url = message->url,
        .headers = headers,
        .body = message->body.data,
        .body_length = message->body.length,
        .tls = {credential->ca, credential->cert, credential->key, config->server_name,
                config->insecure},
        .proxy = config->proxy,
        .limit = ANSWER_LIMIT,
        .timeout_ms = timeout_ms,
        .repeatable = true, /* A second write meets the name or the version of the first. */
    };
    return web_call_start(web, &request, events, user);
}
