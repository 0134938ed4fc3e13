"""What the tests of a claim's pods share."""

from harness import wait_for
from kube import is_ready
from reach import Peer, peer_of, reaches


def pods_of(kube, claim, component="sandbox"):
    return kube.list("pods", f"berth.dev/claim={claim},app.kubernetes.io/component={component}")


def ready_pod(kube, claim, component="sandbox", after=None):
    """Waits for one, which is not the pod `after`."""
    old = after and after["metadata"]["uid"]
    return wait_for(lambda: next((each for each in pods_of(kube, claim, component)
                                  if is_ready(each) and each["metadata"]["uid"] != old), None),
                    f"a {component} pod of {claim}")


def agent(namespace, runtime="default", name="omnia-agent"):
    return Peer(namespace, {"app.kubernetes.io/name": name, "app.kubernetes.io/instance": runtime})


def may(kube, source, target, *way):
    """Each end is a pod or a Peer."""
    ends = (each if isinstance(each, Peer) else peer_of(each) for each in (source, target))
    return reaches(kube.list("networkpolicies"), *ends, *way)


def writes(space):
    """The operator's, that concern claims and what they own, as (VERB, RESOURCE)."""
    kinds = ("sandboxclaims", "deployments", "services", "networkpolicies", "pods", "secrets")
    return [(each["verb"], each["objectRef"]["resource"])
            for each in space.cluster.requests(space.name)
            if each["user"]["username"].endswith(":berth") and each["stage"] == "ResponseComplete"
            and each["verb"] not in ("get", "list", "watch")
            and each["objectRef"]["resource"] in kinds
            and not each["objectRef"].get("name", "").startswith("berth")]
