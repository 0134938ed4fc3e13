"""Who may reach whom, by the documented semantics of NetworkPolicy. The test cluster enforces none.

A pod is isolated in a direction once any policy that lists it selects the pod; it is then allowed
the union of those policies' rules. A connection needs both its source's egress and its
destination's ingress. A field that this does not know is an error, never ignored.
"""

from collections import namedtuple

# A host outside the cluster has no namespace. `ports` maps the names of container ports to numbers.
Peer = namedtuple("Peer", "namespace labels ports", defaults=({}, {}))
OUTSIDE = Peer(None)


def peer_of(pod):
    return Peer(pod["metadata"]["namespace"], pod["metadata"]["labels"])


def _selects(selector, labels):
    assert selector.keys() <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def _names(entry, home, peer):
    assert entry and entry.keys() <= {"podSelector", "namespaceSelector"}
    if peer.namespace is None:
        return False
    if "namespaceSelector" in entry:
        labels = {"kubernetes.io/metadata.name": peer.namespace}
        there = _selects(entry["namespaceSelector"], labels)
    else:
        there = peer.namespace == home
    return there and _selects(entry.get("podSelector", {}), peer.labels)


def _opens(entry, target, port, protocol):
    assert entry.keys() <= {"protocol", "port"}
    number = entry.get("port", port)
    return entry.get("protocol", "TCP") == protocol and target.ports.get(number, number) == port


def _lets(policies, direction, pod, other, *way):
    isolating = [each["spec"] for each in policies
                 if each["metadata"]["namespace"] == pod.namespace
                 and direction in each["spec"]["policyTypes"]
                 and _selects(each["spec"]["podSelector"], pod.labels)]

    def allows(rule):
        peers, ports = rule.get("to" if direction == "Egress" else "from"), rule.get("ports")
        return ((not peers or any(_names(each, pod.namespace, other) for each in peers))
                and (not ports or any(_opens(each, *way) for each in ports)))

    rules = [rule for spec in isolating for rule in spec.get(direction.lower(), [])]
    return not isolating or any(map(allows, rules))


def reaches(policies, source, target, port, protocol="TCP"):
    way = (target, port, protocol)
    return (_lets(policies, "Egress", source, target, *way)
            and _lets(policies, "Ingress", target, source, *way))
