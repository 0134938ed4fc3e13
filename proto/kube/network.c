/* Each spec is spelled as the API server gives it back, defaults included, so that they compare. */
#include "proto/kube/network.h"

#include "proto/kube/sandbox.h"

enum {
    DNS_PORT = 53
};

/* clang-format off */
json_t *kube_service(const struct kube_owner *owner, const char *component,
                     const struct class_port *ports, size_t port_count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < port_count; i++)
        json_array_append_new(list, json_pack("{s:s, s:s, s:i, s:i}",
                                              "name", ports[i].name,
                                              "protocol", "TCP",
                                              "port", ports[i].port,
                                              "targetPort", ports[i].port));
    json_t *spec = json_pack("{s:s, s:o, s:o}",
                             "type", "ClusterIP",
                             "selector", kube_selector(owner, component),
                             "ports", list);
    return kube_object("v1", "Service", owner, component, spec);
}

static json_t *port_of(const char *protocol, int number)
{
    return json_pack("{s:s, s:i}", "protocol", protocol, "port", number);
}

/* The pods with these labels in a namespace, or else in the policy's own. */
static json_t *peer_of(const char *namespace, json_t *labels)
{
    json_t *peer = json_pack("{s:{s:o}}", "podSelector", "matchLabels", labels);
    if (namespace != NULL)
        json_object_set_new(peer, "namespaceSelector",
                            json_pack("{s:{s:s}}",
                                      "matchLabels", "kubernetes.io/metadata.name", namespace));
    return peer;
}

static json_t *rule_of(const char *direction, json_t *peer, json_t *ports)
{
    return json_pack("{s:[o], s:o}", direction, peer, "ports", ports);
}

json_t *kube_service_rule(const json_t *service)
{
    const json_t *selector = kube_at(service, "spec", "selector");
    const json_t *given = kube_at(service, "spec", "ports");
    if (json_object_size(selector) == 0 || json_array_size(given) == 0)
        return NULL;
    json_t *ports = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *port = json_array_get(given, i);
        const json_t *target = json_object_get(port, "targetPort");
        const char *protocol = json_get_text(port, "protocol");
        json_array_append_new(ports, json_pack(
            "{s:s, s:o}",
            "protocol", protocol != NULL ? protocol : "TCP",
            "port", json_deep_copy(target != NULL ? target : json_object_get(port, "port"))));
    }
    return rule_of("to", peer_of(kube_meta(service, "namespace"), json_deep_copy(selector)), ports);
}

/* NULL for no rule. */
static json_t *ingress_of(const struct kube_sandbox_network *network)
{
    if (network->runtime == NULL)
        return NULL;
    const struct sandbox_class *class = network->class;
    json_t *ports = json_array();
    for (size_t i = 0; i < class->port_count; i++)
        json_array_append_new(ports, port_of("TCP", class->ports[i].port));
    json_array_append_new(ports, port_of("TCP", kube_channel_port(class)));
    json_t *agents = json_pack("{s:s, s:s}",
                               "app.kubernetes.io/name", network->agent_name,
                               "app.kubernetes.io/instance", network->runtime);
    return rule_of("from", peer_of(NULL, agents), ports);
}

static json_t *proxy_rule(const char *direction, const struct kube_owner *owner,
                          const char *component)
{
    return rule_of(direction, peer_of(NULL, kube_selector(owner, component)),
                   json_pack("[o]", port_of("TCP", KUBE_PROXY_PORT)));
}

/* NULL for no rule. */
static json_t *egress_of(const struct kube_owner *owner, const struct kube_sandbox_network *network)
{
    AUTO(json_drop) json_t *rules =
        network->services != NULL ? json_deep_copy(network->services) : json_array();
    if (network->class->dns)
        json_array_append_new(rules, rule_of(
            "to", peer_of("kube-system", json_pack("{s:s}", "k8s-app", "kube-dns")),
            json_pack("[o, o]", port_of("UDP", DNS_PORT), port_of("TCP", DNS_PORT))));
    if (network->proxied)
        json_array_append_new(rules, proxy_rule("to", owner, KUBE_PROXY));
    return json_array_size(rules) > 0 ? mem_take(&rules) : NULL;
}

static json_t *policy_of(const struct kube_owner *owner, const char *component, json_t *ingress,
                         json_t *egress)
{
    json_t *spec = json_pack("{s:{s:o}, s:[s, s], s:o*, s:o*}",
                             "podSelector", "matchLabels", kube_selector(owner, component),
                             "policyTypes", "Ingress", "Egress",
                             "ingress", ingress != NULL ? json_pack("[o]", ingress) : NULL,
                             "egress", egress);
    return kube_object("networking.k8s.io/v1", "NetworkPolicy", owner, component, spec);
}
/* clang-format on */

json_t *kube_sandbox_policy(const struct kube_owner *owner,
                            const struct kube_sandbox_network *network)
{
    return policy_of(owner, KUBE_SANDBOX, ingress_of(network), egress_of(owner, network));
}

json_t *kube_proxy_policy(const struct kube_owner *owner)
{
    return policy_of(owner, KUBE_PROXY, proxy_rule("from", owner, KUBE_SANDBOX), json_pack("[{}]"));
}
