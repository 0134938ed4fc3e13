#include "proto/kube/proxy.h"

#include <string.h>

#include "proto/base64.h"
#include "proto/digest.h"
#include "proto/kube/network.h"

static json_t *encoded(const char *text)
{
    AUTO(buf_free) struct buf out = {0};
    base64_encode(&out, text, strlen(text));
    return json_string(buf_text(&out));
}

bool kube_secret_read(const json_t *secret, const char *key, struct buf *out)
{
    const char *value = json_string_value(kube_at(secret, "data", key));
    return value != NULL && base64_decode(out, value);
}

/* clang-format off */
json_t *kube_proxy_secret(const struct kube_owner *owner, const struct kube_proxy_keys *keys)
{
    json_t *data = json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                             KUBE_PROXY_CERTIFICATE, encoded(keys->certificate),
                             KUBE_PROXY_KEY, encoded(keys->key),
                             KUBE_PROXY_TRUSTED, encoded(keys->trusted),
                             KUBE_PROXY_LINK_CA, encoded(keys->link_ca),
                             KUBE_PROXY_LINK_CERTIFICATE, encoded(keys->link_certificate),
                             KUBE_PROXY_LINK_KEY, encoded(keys->link_key),
                             KUBE_PROXY_PASS, encoded(keys->pass));
    json_t *secret = kube_object("v1", "Secret", owner, KUBE_PROXY, NULL);
    json_object_update_new(secret, json_pack("{s:b, s:o}", "immutable", true, "data", data));
    return secret;
}

static json_t *container_of(const struct kube_proxy *proxy)
{
    json_t *command = json_pack("[s,s, s,o, s,s]",
                                "berth-service", "proxy-pod",
                                "--join", json_sprintf("tls+tcp://%s", proxy->link),
                                "--link-server-name", proxy->server_name);
    json_t *resources = json_pack("{s:{s:s, s:s}, s:{s:s, s:s}}",
                                  "requests", "cpu", "10m", "memory", "32Mi",
                                  "limits", "cpu", "1", "memory", "384Mi");
    json_t *container = kube_container(KUBE_PROXY, proxy->image, true, KUBE_PROXY_PORT);
    json_object_update_new(container, json_pack("{s:o, s:[{s:i}], s:o, s:[{s:s, s:s, s:b}]}",
                                                "command", command,
                                                "ports", "containerPort", KUBE_PROXY_PORT,
                                                "resources", resources,
                                                "volumeMounts",
                                                  "name", "keys",
                                                  "mountPath", KUBE_PROXY_KEYS,
                                                  "readOnly", true));
    return container;
}

json_t *kube_proxy_deployment(const struct kube_proxy *proxy)
{
    AUTO(mem_free) char *name = kube_name(&proxy->owner, KUBE_PROXY);
    json_t *volumes = json_pack("[{s:s, s:{s:s}}]", "name", "keys", "secret", "secretName", name);
    json_t *pod = kube_pod_spec(proxy->user, container_of(proxy), volumes);
    /* Otherwise github.com is first sought as the Service `github` of a namespace `com`. */
    json_object_set_new(pod, "dnsConfig",
                        json_pack("{s:[{s:s, s:s}]}", "options", "name", "ndots", "value", "1"));

    /* It speaks the operator's protocol, so it follows the operator's image. */
    const char *parts[] = {proxy->image, proxy->link, proxy->authority};
    AUTO(mem_free) char *shape = digest_hex(parts, COUNT(parts), KUBE_SHAPE_DIGITS);
    return kube_deployment(&proxy->owner, KUBE_PROXY, pod, shape);
}
/* clang-format on */
